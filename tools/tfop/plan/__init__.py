"""Decides what to generate. Pure: facts and settings in, a plan out."""
