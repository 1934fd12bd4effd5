#include "textflag.h"

// ISSUE executes a 4-byte instruction on GR0 and GR1, and branches back to it on condition code 3.
// IPM puts the condition code into bits 34 and 35. Go code relies on R0 being zero.
#define ISSUE(instruction) \
	MOVD gr0+0(FP), R0     \
	MOVD block+8(FP), R1   \
	WORD $instruction      \
	WORD $0xA714FFFE       \
	IPM  R2                \
	MOVD R0, result+24(FP) \
	XOR  R0, R0            \
	SRD  $28, R2           \
	AND  $3, R2            \
	MOVD R2, cc+16(FP)     \
	RET

TEXT ·issue(SB), NOSPLIT, $0-32
	ISSUE(0xB93B0000)

TEXT ·rehearse(SB), NOSPLIT, $0-32
	ISSUE(0xA70B0001)
