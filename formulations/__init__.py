"""Declarative models: data in, `Model` out, and how to read its solution. No solver is named here."""
