"""What runs inside ParaView's programs before the user's script. This folder is on PYTHONPATH."""
