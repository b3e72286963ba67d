"""What logs and models show: the tuner, the report and the inspection of chains."""
