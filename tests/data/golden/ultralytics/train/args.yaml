task: detect
epochs: 3
batch: 16
lr0: 0.01
name: null
save_dir: runs/detect/train
