description: Doubao 1.5 UI-TARS, as VS-Bench's experiment files name it
model: ui-tars-1-5
