"""Streams made-up tweets through seeded faults, and counts the lost and the doubled.

`service` runs Redis, Ray and the archiver; `traffic` sends tweets and notes their outcomes; `faults` does
the damage; `wire` and `fragile` are the network and the models that it can damage.
"""
