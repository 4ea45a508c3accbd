description: Doubao 1.5 Thinking Pro, as VS-Bench's experiment files name it
model: doubao-1-5-thinking-pro
