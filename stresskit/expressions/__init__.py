"""Quantities of a path, such as `growth(Real GDP) in 2026`: parsed, evaluated and made linear."""
