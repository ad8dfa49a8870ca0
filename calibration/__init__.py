"""Observe ranges, choose a plan, and turn the plan into the integers that the writers store."""
