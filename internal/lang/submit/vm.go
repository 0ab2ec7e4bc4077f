package submit

import "strings"

func (b *builder) virtualMachine() {
	if !b.inUniverse(vmUniverse) {
		return
	}
	b.needAll()
	kind := b.get("vm_type")
	if b.choice(kind, "kvm", "xen") == 1 {
		b.xen()
	}
	b.set("JobVMType", text(strings.ToLower(kind.text)))
	memory := b.get("vm_memory").or(b.get("request_memory"))
	if !memory.given() {
		b.need("vm_memory", "a virtual machine")
	}
	megabytes, _ := b.size(memory, mebibyte)
	b.set("JobVMMemory", number(megabytes))
	cpus := b.integerFrom(b.get("vm_vcpus").or(b.get("request_cpus")), 1)
	b.set("JobVM_VCPUS", number(cpus))

	checkpoint, networking := b.boolean(b.get("vm_checkpoint"), false), b.boolean(b.get("vm_networking"), false)
	b.set("JobVMCheckpoint", truth(checkpoint))
	b.set("JobVMNetworking", truth(networking))
	b.set("JobVMVNCConsole", truth(b.boolean(b.get("vm_vnc"), false)))
	if networking {
		b.set("JobVMNetworkingType", optional(b.get("vm_networking_type").text))
	}
	if checkpoint && networking && !b.get("when_to_transfer_output").given() {
		b.fail(b.get("vm_checkpoint"), "a checkpoint breaks the connections of vm_networking", "write when_to_transfer_output = ON_EXIT_OR_EVICT to have both")
	}
	disks := b.get("vm_disk")
	for _, disk := range splitFiles(disks.text) {
		if fields := len(splitAt(disk, ":")); fields != 3 && fields != 4 {
			b.fail(disks, quote(disk)+" is not FILE:DEVICE:PERMISSION[:FORMAT]", "")
		}
	}
}

func (b *builder) xen() {
	switch kernel := b.need("xen_kernel", "a Xen machine"); strings.ToLower(kernel.text) {
	case "vmx":
		b.set("JobVMHardwareVT", truth(true))
	case "included", "":
		b.exclusive(b.get("xen_initrd"), kernel)
	default:
		b.need("xen_root", "a Xen kernel in a file")
	}
}
