package cpu

import (
	"math"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/device"
	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
)

// These kernels compute in float64, as TensorFlow's do: a logarithm would show the noise of float32 in a quiet band.

// transformWork is roughly the work of one element of a Fourier transform.
const transformWork = 16 * scalarWork

// parallelWith is parallel for work that needs something of its own on each thread.
func parallelWith[Own any](d *Device, items, work int, create func() Own, do func(own Own, item int)) device.Kernel {
	tasks := min(d.Team.Parts(items*work), d.Team.Threads(), items)
	owned := make([]Own, tasks)
	for task := range owned {
		owned[task] = create()
	}
	job := kernel.JobFunc(func(_ *kernel.Worker, task int) {
		first, end := kernel.Share(items, tasks, task)
		for item := first; item < end; item++ {
			do(owned[task], item)
		}
	})
	return func() error {
		d.Team.Run(tasks, job)
		return nil
	}
}

func (b binding) spectrogram(op ops.Spectrogram) device.Kernel {
	shape := b.Outputs[0].Shape
	tracks, frames, bins := shape[0], shape[1], shape[2]
	length := 2 * (bins - 1)
	hann := make([]float64, op.Window)
	for i := range hann {
		hann[i] = (1 - math.Cos(2*math.Pi*float64(i)/float64(op.Window))) / 2
	}
	type transform struct {
		*fourier.FFT
		frame    []float64
		spectrum []complex128
	}
	create := func() transform {
		return transform{fourier.NewFFT(length), make([]float64, length), make([]complex128, bins)}
	}
	return parallelWith(b.Device, tracks*frames, length*transformWork, create, func(t transform, row int) {
		audio := floats(b.in[0])[row%frames*op.Stride*tracks+row/frames:]
		for i, weight := range hann {
			t.frame[i] = weight * float64(audio[i*tracks])
		}
		out := floats(b.out[0])[row*bins:][:bins]
		for i, z := range t.Coefficients(t.spectrum, t.frame) {
			power := real(z)*real(z) + imag(z)*imag(z)
			if !op.Squared {
				power = math.Sqrt(power)
			}
			out[i] = float32(power)
		}
	})
}

func (b binding) fft(op ops.FFT) device.Kernel {
	length := channels(b.Outputs[0].Shape)
	type transform struct {
		*fourier.CmplxFFT
		wide []complex128
	}
	create := func() transform { return transform{fourier.NewCmplxFFT(length), make([]complex128, length)} }
	rows := pixelsOf(b.Outputs[0].Shape)
	return parallelWith(b.Device, rows, length*transformWork, create, func(t transform, row int) {
		for i, z := range tensors.Cast[complex64](b.in[0].Bytes())[row*length:][:length] {
			t.wide[i] = complex128(z)
		}
		scale := complex(1, 0)
		if op.Inverse {
			scale = complex(1/float64(length), 0)
			t.Sequence(t.wide, t.wide)
		} else {
			t.Coefficients(t.wide, t.wide)
		}
		out := tensors.Cast[complex64](b.out[0].Bytes())[row*length:]
		for i, z := range t.wide {
			out[i] = complex64(z * scale)
		}
	})
}

// largestCosineTable keeps the table of an Mfcc's cosines, which no budget counts, small.
const largestCosineTable = 1 << 16

func (b binding) mfcc(op ops.MFCC) device.Kernel {
	if op.Channels*op.Coefficients > largestCosineTable {
		return nil
	}
	bins := channels(b.Inputs[0].Shape)
	cosines := make([]float64, op.Coefficients*op.Channels)
	for i := range cosines {
		k, j := float64(i/op.Channels), float64(i%op.Channels)
		cosines[i] = math.Cos(math.Pi * k * (j + 0.5) / float64(op.Channels))
	}
	scale := math.Sqrt(2 / float64(op.Channels))
	var shares []ops.MelShare
	// The two outer energies take the shares that fall outside the triangular filters.
	create := func() []float64 { return make([]float64, op.Channels+2) }
	work := (2*bins + len(cosines)) * scalarWork
	frames := parallelWith(b.Device, pixelsOf(b.Inputs[0].Shape), work, create, func(energies []float64, row int) {
		clear(energies)
		spectrum := floats(b.in[0])[row*bins:][:bins]
		for _, s := range shares {
			magnitude := math.Sqrt(float64(spectrum[s.Bin]))
			share := float64(magnitude * s.Weight)
			energies[s.Below] += share
			energies[s.Below+1] += magnitude - share
		}
		const leastEnergy = 1e-12
		logarithms := energies[1:][:op.Channels]
		for j, energy := range logarithms {
			logarithms[j] = math.Log(max(energy, leastEnergy))
		}
		out := floats(b.out[0])[row*op.Coefficients:][:op.Coefficients]
		for k := range out {
			sum := 0.0
			for j, cosine := range cosines[k*op.Channels:][:op.Channels] {
				sum += logarithms[j] * cosine
			}
			out[k] = float32(sum * scale)
		}
	})
	var knownRate int32
	return func() (err error) {
		rate := tensors.Cast[int32](b.in[1].Bytes())[0]
		if shares == nil || rate != knownRate {
			shares, err = op.Shares(bins, float64(rate))
			knownRate = rate
		}
		if err != nil {
			return err
		}
		return frames()
	}
}
