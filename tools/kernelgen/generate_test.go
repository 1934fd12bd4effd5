package main

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommittedAssemblyIsCurrent(t *testing.T) {
	files, err := generate()
	require.NoError(t, err)
	require.Len(t, files, 18)
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join("../../backend/internal/kernel", name))
		require.NoError(t, err)
		require.True(t, string(want) == string(got), "%s is stale; run make generate", name)
	}
}

var neonOr = regexp.MustCompile(`^orr (\S+), (\S+), (\S+)$`)

// withAlias spells the OR of a register with itself as GNU does.
func withAlias(instruction string) string {
	operands := neonOr.FindStringSubmatch(instruction)
	if operands == nil || operands[2] != operands[3] {
		return instruction
	}
	return "mov " + operands[1] + ", " + operands[2]
}

func TestEncodingsAgreeWithGNUDisassembler(t *testing.T) {
	files, err := generate()
	require.NoError(t, err)
	for file, target := range map[string]struct {
		objdump, machine string
		order            binary.AppendByteOrder
	}{
		"neon_arm64.s":     {"aarch64-linux-gnu-objdump", "aarch64", binary.LittleEndian},
		"neon_int_arm64.s": {"aarch64-linux-gnu-objdump", "aarch64", binary.LittleEndian},
		"vx_s390x.s":       {"s390x-linux-gnu-objdump", "s390:64-bit", binary.BigEndian},
		"vx_int_s390x.s":   {"s390x-linux-gnu-objdump", "s390:64-bit", binary.BigEndian},
	} {
		t.Run(file, func(t *testing.T) {
			if _, err := exec.LookPath(target.objdump); err != nil {
				t.Skipf("%s is not installed", target.objdump)
			}
			var code []byte
			var want []string
			encodedLine := regexp.MustCompile(`(?m)^\t(WORD .*) // (.*)$`)
			for _, line := range encodedLine.FindAllStringSubmatch(string(files[file]), -1) {
				for i, digits := range regexp.MustCompile(`0x\w+`).FindAllString(line[1], -1) {
					number, err := strconv.ParseUint(digits, 0, 32)
					require.NoError(t, err)
					if i == 0 {
						code = target.order.AppendUint32(code, uint32(number))
					} else {
						code = append(code, byte(number))
					}
				}
				want = append(want, withAlias(line[2]))
			}
			path := filepath.Join(t.TempDir(), "code")
			require.NoError(t, os.WriteFile(path, code, 0o666))
			args := []string{"-Dz", "-b", "binary", "-m", target.machine, "--no-show-raw-insn", path}
			listing, err := exec.CommandContext(t.Context(), target.objdump, args...).Output()
			require.NoError(t, err)
			got := regexp.MustCompile(`(?m)^ +\w+:\t(.*)$`).FindAllStringSubmatch(string(listing), -1)
			require.Greater(t, len(want), 1000)
			require.Len(t, got, len(want))
			for i := range want {
				require.Equal(t, want[i], strings.ReplaceAll(got[i][1], "\t", " "))
			}
		})
	}
}
