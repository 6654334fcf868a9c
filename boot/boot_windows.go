package boot

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// readMachine leaves empty whatever the system does not offer.
func readMachine() Instance {
	const access = registry.QUERY_VALUE | registry.WOW64_64KEY
	var in Instance
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Microsoft\Cryptography`, access); err == nil {
		in.Machine, _, _ = key.GetStringValue("MachineGuid")
		_ = key.Close()
	}
	const prefetch = `SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, prefetch, access); err == nil {
		// BootId only counts boots, so it needs the machine to be unique.
		if n, _, err := key.GetIntegerValue("BootId"); err == nil && in.Machine != "" {
			in.BootID = fmt.Sprintf("%s-%d", in.Machine, n)
		}
		_ = key.Close()
	}
	return in
}

func startStamp(pid int) (string, error) {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return "", errGone
	} else if err != nil {
		return "", err
	}
	defer func() { _ = windows.CloseHandle(h) }()
	// A process that has exited can be opened while anyone holds a handle to it.
	if event, err := windows.WaitForSingleObject(h, 0); err != nil {
		return "", err
	} else if event == windows.WAIT_OBJECT_0 {
		return "", errGone
	}
	var created, exited, kernel, user windows.Filetime
	if err := windows.GetProcessTimes(h, &created, &exited, &kernel, &user); err != nil {
		return "", err
	}
	return strconv.FormatUint(uint64(created.HighDateTime)<<32|uint64(created.LowDateTime), 10), nil
}
