"""The default method: regions from the measured misalignment."""
