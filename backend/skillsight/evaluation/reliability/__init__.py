"""The reliability of the classifications and the estimates, and differential item functioning."""
