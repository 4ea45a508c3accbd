# Model-written puzzles on VRE-Bench's taxonomy, played under our own protocol. Scores aren't comparable with its.
task: vre
doc_source:
  type: puzzles
  path: puzzles
  seed: 0
environment:
  type: hidden_rule
  checkpoints: [2, 4, 6, 8, 10]
  kept_characters: 1000
  kept_characters_if_malformed: 100
  templates:
    introduction: |-
      This puzzle has a hidden rule that gives points for actions. Find the rule by experiment. You will be tested on another board with the same rule, where you should score as many points as you can. Points scored while exploring don't count.

      {% if engine == "walk" -%}
      You are the black pawn. Naming a place normally moves you there, if {{ "an arrow leads to it from" if one_way else "a line joins it to" }} the place where you stand. Don't name your starting place first.
      {%- elif engine == "step" -%}
      You are the black pawn. Each action normally moves you one cell. Walls and the edge block you.
      {%- elif engine == "pick" -%}
      Naming a place picks what is on it.
      {%- elif engine == "toggle" -%}
      Naming a lamp switches it on or off.
      {%- elif engine == "turn" -%}
      Naming an arrow turns it a quarter turn clockwise.
      {%- elif engine == "swap" -%}
      Naming two linked places, written as one word, swaps what is on them.
      {%- elif engine == "pour" -%}
      Naming two linked tanks, written as one word, pours one unit from the first into the second, unless the first is empty or the second is full.
      {%- endif %}
      {%- if arrangement == "grid" and engine != "step" %} A cell is named by its column letter and row number.{% endif %} The rule may also block actions, change what they do or add effects. An action that can't be done scores 0 and is used up.

      You have {{ max_attempts }} attempts. Each starts afresh from the board in the picture, and is a sequence of 1 to {{ max_actions }} actions. You are told the points for each action. Choose from {{ actions | join(", ") }}.

      You may think first, but only the last {{ kept_characters }} characters of a reply stay in this conversation. End your reply with one line in this form:
      ACTIONS: <action>, <action>, ...
      When you need no more attempts, reply with just the word STOP instead.
    attempt: "Give attempt {{ attempt }} of {{ max_attempts }}."
    feedback: >-
      Points: {% for action, points in results %}{{ action }} {{ "%+d" % points if points else 0 }}{{ "." if loop.last else "," }}
      {% endfor %}Total: {{ total }}.
    no_answer: 'That attempt is spent: it had no single clear line that starts with "ACTIONS:".'
    unknown_action: 'That attempt is spent: "{{ word }}" is not an action. Choose from {{ actions | join(", ") }}.'
    too_many: "That attempt is spent: it had more than {{ max_actions }} actions."
    truncated: "That attempt is spent: your reply was cut off. Be briefer."
    stopped: You have finished exploring.
    test: |-
      This is the test: a new board with the same rule. Give one sequence of 1 to {{ max_actions }} actions that scores as many points as you can. Choose from {{ actions | join(", ") }}.
      End your reply with one line in this form:
      ACTIONS: <action>, <action>, ...
    shortened_reply: "[...] {{ ending }}"
    empty_reply: "[no reply]"
generation_kwargs:
  max_gen_toks: 2048
metric_list:
  - metric: mean_score
  - metric: final_score
metadata:
  version: 1
