"""All that touches MLflow, and the gate that decides which version is the champion."""
