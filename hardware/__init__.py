"""The rig interface, the wire protocol, the links, calibration and the firmware."""
