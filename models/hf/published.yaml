# Adapters that can be named without their owner, with what their repositories don't state.
Molmo2-SGCoT:
  repository: tiedong/Molmo2-SGCoT
  base: allenai/Molmo2-8B
  prompt: sgcot
