// The half-built answer of the current turn, which outlasts a reload.

const STORED = `draft ${location.pathname}`;

export function draftOf(turn, empty) {
  const draft = JSON.parse(sessionStorage.getItem(STORED));
  return draft?.turn === turn.id ? draft.answer : empty;
}

export function keepDraft(turn, answer) {
  sessionStorage.setItem(STORED, JSON.stringify({ turn: turn.id, answer }));
}
