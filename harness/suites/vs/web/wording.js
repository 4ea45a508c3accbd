// A game in a player's words. They repeat only what the prompt tells a model.

const GAMES = {
  atari_pong: { kind: "duel", goal: "Get the ball past the other paddle. The game moves only when you do." },
  battle_of_the_colors: { goal: "Meet the other player on a block. You get more for the block of your colour." },
  breakthrough: { kind: "duel", goal: "Get a pawn to the far side first." },
  coin_dilemma: { goal: "Collect coins. You lose points when the other player takes a coin of your colour." },
  hanabi: { kind: "team", goal: "Play each colour in order, from 1 up. You can't see your own cards." },
  knights_archers_zombies: { kind: "team", goal: "Kill zombies before one touches a player or reaches the bottom." },
  kuhn_poker: { kind: "duel", goal: "Win chips. King beats queen, and queen beats jack." },
  monster_hunt: { goal: "Eat apples, or meet the monster together. Alone, it costs you points." },
  overcooked: { kind: "team", goal: "Cook three onions in the pot, fetch a dish, and serve the soup." },
  simple_push: { goal: "Be on the target. The blocker also keeps the charger away." },
  tic_tac_toe: { kind: "duel", goal: "Get three in a row." },
};
const ROLE = /\bYou (?:are|have the) (?!one of the two players)[^.]+\./;
const STEP = /Steps played so far: \d+\.|This is turn \d+|The game lasts \d+ steps, [^.]+\./;
const BETTING = /The betting so far: .*\.|No one has acted yet\./;

/** Who the player is, the aim, and how far the game has come. Each may be undefined. */
export function brief(game, text) {
  // A line that changes in length would move the buttons under a quick player's pointer.
  const role = text.match(ROLE)?.[0].replace(/, and you are holding.*/, ".");
  const own = role?.match(/player (\d)/)?.[1];
  const bet = (_, seat, action) => `${seat === own ? "you" : "the other player"} ${action === "BET" ? "bet" : "checked"}`;
  const betting = text.match(BETTING)?.[0].replace(/player (\d) chose <(\w+)>/g, bet);
  return { role, goal: GAMES[game]?.goal, progress: betting ?? text.match(STEP)?.[0].replace(/\.?$/, ".") };
}

/** The usual names of actions, where they differ from their labels. */
export function actionNames(game, text) {
  const betting = game === "kuhn_poker" && text.match(BETTING)?.[0];
  if (!betting) return {};
  return betting.endsWith("<BET>.") ? { "<PASS>": "Fold", "<BET>": "Call" } : { "<PASS>": "Check", "<BET>": "Bet" };
}

/** The headline of an ending, and its figures with their labels. */
export function result({ game, own, other }) {
  const kind = GAMES[game]?.kind;
  if (kind === "team") return { headline: "The game is over", figures: [["Your team's points", own]] };
  const unit = game === "kuhn_poker" ? "chips" : "points";
  const duel = own > other ? "You won" : own < other ? "You lost" : "A draw";
  return {
    headline: kind === "duel" ? duel : "The game is over",
    figures: [
      [`Your ${unit}`, own],
      [`Their ${unit}`, other],
    ],
  };
}
