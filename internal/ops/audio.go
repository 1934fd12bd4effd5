package ops

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Spectrogram turns audio [samples, channels] into magnitudes [channels, frames, bins], through a Hann window.
type Spectrogram struct {
	Window, Stride int
	Squared        bool `json:",omitempty"`
}

func (Spectrogram) Name() string { return "AudioSpectrogram" }

func (op Spectrogram) transformLength() int { return 1 << bits.Len(uint(op.Window-1)) }

func (op Spectrogram) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the audio", f32, 2}); err != nil {
		return nil, err
	}
	if op.Window < 2 || op.Window > maxAttribute || op.Stride < 1 || op.Stride > maxAttribute {
		return nil, fmt.Errorf("a window of %d with a stride of %d is not valid", op.Window, op.Stride)
	}
	frames := in[0].Shape[0]
	if frames != unknown {
		frames = max(frames-op.Window+op.Stride, 0) / op.Stride
	}
	return one(tensor.Float32, tensor.Shape{in[0].Shape[1], frames, op.transformLength()/2 + 1})
}

func (op Spectrogram) Eval(in, out []*tensor.Tensor) error {
	audio, shape := tensors.Floats(in[0]), out[0].Shape()
	transform, frame := fourier.NewFFT(op.transformLength()), make([]float64, op.transformLength())
	var result []float64
	for row := range shape[0] * shape[1] {
		for i := range op.Window {
			hann := (1 - math.Cos(2*math.Pi*float64(i)/float64(op.Window))) / 2
			frame[i] = hann * audio[(row%shape[1]*op.Stride+i)*shape[0]+row/shape[1]]
		}
		for _, z := range transform.Coefficients(nil, frame) {
			power := real(z)*real(z) + imag(z)*imag(z)
			if !op.Squared {
				power = math.Sqrt(power)
			}
			result = append(result, power)
		}
	}
	tensors.SetFloats(out[0], result)
	return nil
}

// MFCC turns a squared spectrogram and its sample rate into mel-frequency cepstral coefficients.
type MFCC struct {
	Lower, Upper           float32 // in Hz
	Channels, Coefficients int
}

func (MFCC) Name() string { return "Mfcc" }

func (op MFCC) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the spectrogram", f32, 3}, operand{"the sample rate", i32, 0}); err != nil {
		return nil, err
	}
	countsFit := 1 <= op.Coefficients && op.Coefficients <= op.Channels && op.Channels <= maxAttribute
	bandFits := 0 <= op.Lower && op.Lower < op.Upper
	if !countsFit || !bandFits {
		return nil, fmt.Errorf("%d coefficients of %d channels from %v to %v Hz are not valid",
			op.Coefficients, op.Channels, op.Lower, op.Upper)
	}
	return one(tensor.Float32, tensor.Shape{in[0].Shape[0], in[0].Shape[1], op.Coefficients})
}

func mel(hertz float64) float64 { return 1127 * math.Log1p(hertz/700) }

// MelShare says how a bin of a spectrum is divided between two neighbouring filters.
type MelShare struct {
	Bin int
	// Below is the lower filter, counted from 1, and Weight its share.
	Below  int
	Weight float64
}

// Shares gives those of the bins within the band.
func (op MFCC) Shares(bins int, rate float64) ([]MelShare, error) {
	binWidth := rate / 2 / float64(bins-1)
	if bins < 2 || rate <= 0 || float64(op.Upper)/binWidth >= float64(bins) {
		return nil, fmt.Errorf("%d bins at a sample rate of %v do not reach %v Hz", bins, rate, op.Upper)
	}
	lowest := mel(float64(op.Lower))
	spacing := (mel(float64(op.Upper)) - lowest) / float64(op.Channels+1)
	var shares []MelShare
	for bin := int(1.5 + float64(op.Lower)/binWidth); bin <= int(float64(op.Upper)/binWidth); bin++ {
		position := (mel(float64(bin)*binWidth) - lowest) / spacing
		below := min(max(int(position), 0), op.Channels)
		shares = append(shares, MelShare{bin, below, float64(below+1) - position})
	}
	return shares, nil
}

func (op MFCC) Eval(in, out []*tensor.Tensor) error {
	bins := in[0].Shape()[2]
	shares, err := op.Shares(bins, scalar(in[1]))
	if err != nil {
		return err
	}
	var result []float64
	for spectrum := range slices.Chunk(tensors.Floats(in[0]), bins) {
		// The two outer entries take the shares that fall outside the triangular filters.
		energies := make([]float64, op.Channels+2)
		for _, s := range shares {
			magnitude := math.Sqrt(spectrum[s.Bin])
			share := float64(magnitude * s.Weight)
			energies[s.Below] += share
			energies[s.Below+1] += magnitude - share
		}
		for k := range op.Coefficients {
			sum := 0.0
			for j, energy := range energies[1 : op.Channels+1] {
				sum += math.Log(max(energy, 1e-12)) * math.Cos(math.Pi*float64(k)*(float64(j)+0.5)/float64(op.Channels))
			}
			result = append(result, sum*math.Sqrt(2/float64(op.Channels)))
		}
	}
	tensors.SetFloats(out[0], result)
	return nil
}
