"""Moving bytes to and from a CoCo: serial lines, emulators' sockets, DriveWire and disk images."""
