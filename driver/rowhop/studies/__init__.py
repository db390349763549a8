"""Work that is made of several runs or checks: matrices, audits, crashes and the demo."""
