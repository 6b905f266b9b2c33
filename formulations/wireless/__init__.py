"""Binary offloading by wireless-powered devices: the problem of DROO (Huang, Bi and Zhang)."""
