"""What a training program printed.

windows -> scanner -> tape          one quick pass, driven by the tables: dialects, signs and signatures
tape -> counting, tracks            which rows and which bars belong to a training
     -> launches -> traces          who printed what, and what that says
     -> placing                     the steps of a Trainer's rows
"""

from importer.parsers.console.reader import find_failure, parse_console

__all__ = ["find_failure", "parse_console"]
