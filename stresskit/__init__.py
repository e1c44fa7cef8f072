"""Macroeconomic stress scenarios, and the validation of the models behind them."""
