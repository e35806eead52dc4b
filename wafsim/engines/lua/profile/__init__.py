"""Finds an nginx script's rules, the one behind each block, and what each costs.

A request runs in three VMs. The `judge` gives the verdict. In the `meter`, one VM runs the script
as it is, for its time, and one runs it with `marks`, for where that time goes.
"""
