package osutil

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/hex"
	"net"
	"os"
	"strconv"
	"strings"
)

// Listener finds the process that listens on a TCP address, among those that we may look at.
func Listener(_ context.Context, host net.IP, port int) (pid int, found bool) {
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		if inode := listeningInode(table, host, port); inode != "" {
			for pid := range holdersOf("socket:[" + inode + "]") {
				return pid, true
			}
		}
	}
	return 0, false
}

// listeningInode reads no further than the listeners, which the kernel lists first. To list the
// rest it walks a hash table of all connections, which takes tens of milliseconds.
func listeningInode(table string, host net.IP, port int) string {
	const (
		addressField, stateField, inodeField = 1, 3, 9
		listening                            = "0A"
		oneRow                               = 256 // the kernel lists as much as a read asks for
	)
	file, err := os.Open(table)
	if err != nil {
		return ""
	}
	defer file.Close()
	rows := bufio.NewScanner(file)
	rows.Buffer(make([]byte, oneRow), bufio.MaxScanTokenSize)
	rows.Scan() // the heading
	for rows.Scan() {
		fields := strings.Fields(rows.Text())
		if len(fields) <= inodeField || fields[stateField] != listening {
			break
		}
		ip, onPort := parseSocketAddress(fields[addressField])
		if onPort == port && (ip.IsUnspecified() || ip.Equal(host)) {
			return fields[inodeField]
		}
	}
	return ""
}

// parseSocketAddress reads "0100007F:4965": hexadecimal words in the machine's byte order, and a port.
func parseSocketAddress(text string) (ip net.IP, port int) {
	address, portText, _ := strings.Cut(text, ":")
	words, _ := hex.DecodeString(address)
	for ; len(words) >= 4; words = words[4:] {
		ip = binary.NativeEndian.AppendUint32(ip, binary.BigEndian.Uint32(words))
	}
	number, _ := strconv.ParseUint(portText, 16, 16)
	return ip, int(number)
}
