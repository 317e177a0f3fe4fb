betas: !!python/tuple
- 0.9
- 0.999
model:
  depth: 4
activation: !!python/name:torch.nn.ReLU ''
