"""Controls, which test whether something other than the speech gives the labels away."""
