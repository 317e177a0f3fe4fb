wandb_version: 1

lr:
  desc: null
  value: 0.1
_wandb:
  desc: null
  value:
    cli_version: 0.16.1
