package workload

// Kinds lists the workloads that run in agents.
func Kinds() []Kind {
	return []Kind{
		tcpStream,
		udpStream,
		tcpRR,
		udpRR,
		tcpCRR,
		attach,
		httpKind,
		dnsKind,
		redis,
		httpDownload,
		ftp,
		scp,
		diskKind,
		cpuKind,
		memoryKind,
		syscallKind,
		contextSwitchKind,
		pageFaultKind,
		spawnKind,
		command,
	}
}

// Checks lists the checks that run in agents.
func Checks() []Check {
	return []Check{mtuCheck, encryptionCheck}
}
