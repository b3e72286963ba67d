"""DriftGuard watches an agent's whole run and steps in before the harm."""
