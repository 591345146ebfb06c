"""What runs in ParaView's GUI, for what a plugin's XML cannot say. It works on proxies alone."""
