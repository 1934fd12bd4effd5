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

func TestX86EncodingsAgreeWithGNUDisassembler(t *testing.T) {
	const objdump = "x86_64-linux-gnu-objdump"
	if _, err := exec.LookPath(objdump); err != nil {
		t.Skipf("%s is not installed", objdump)
	}
	files := map[string][]byte{}
	require.NoError(t, narrowFiles(files))
	require.NoError(t, integerFiles(files))
	text := string(files["bfloat16_amd64.s"]) + string(files["avx2_int_amd64.s"])
	var code []byte
	var want []string
	encodedLine, number := regexp.MustCompile(`(?m)^\t(LONG .*) // (.*)$`), regexp.MustCompile(`0x\w+`)
	for _, line := range encodedLine.FindAllStringSubmatch(text, -1) {
		for i, digits := range number.FindAllString(line[1], -1) {
			value, err := strconv.ParseUint(digits, 0, 32)
			require.NoError(t, err)
			if i == 0 {
				code = binary.LittleEndian.AppendUint32(code, uint32(value))
			} else {
				code = append(code, byte(value))
			}
		}
		want = append(want, line[2])
	}
	path := filepath.Join(t.TempDir(), "code")
	require.NoError(t, os.WriteFile(path, code, 0o666))
	args := []string{"-Dz", "-b", "binary", "-m", "i386:x86-64", "-M", "intel", "--no-show-raw-insn", path}
	listing, err := exec.CommandContext(t.Context(), objdump, args...).Output()
	require.NoError(t, err)
	var got []string
	mnemonics := map[string]bool{}
	for _, line := range regexp.MustCompile(`(?m)^ +\w+:\t(.*)$`).FindAllStringSubmatch(string(listing), -1) {
		words := strings.Fields(line[1])
		got = append(got, strings.Join(words, " "))
		mnemonics[words[0]] = true
	}
	require.Equal(t, want, got)
	require.Len(t, mnemonics, 8, "two instructions of AVX-512 BF16, five of AMX, and one of AVX-VNNI")
}
