"""Many tables as one."""
