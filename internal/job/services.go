package job

// HostPortSuffix follows the name of a container's service in the attribute that has its port on the execute machine.
const HostPortSuffix = "_HostPort"
