import re
def is_loss(key: str) -> bool:
    return "loss" in key.lower()
def names_a_sample(key: str) -> bool:
    return False
