"""Presets, pair verdicts and pool rankings. Labels are only ever used to fit."""
