"""What logs look like, as tables: lines of metrics, signs of a launch, and signatures of failures."""
