package profile

import "testing"

func TestGPUPair(t *testing.T) {
	const refused = ""
	for text, want := range map[string]string{
		"mlx5_0=3": "3", "mlx5_0 = 3": "3", "mlx5_0=1B:00.0": "0000:1b:00.0", "mlx5_0=00000009:01:00.0": "0009:01:00.0",
		"mlx5_0": refused, "mlx5_0=": refused, "mlx5_0=-1": refused, "=1": refused, "mlx5_0=gpu1": refused,
	} {
		pair, err := parseGPUPair(text)
		if pair.GPU != want || (err != nil) != (want == refused) {
			t.Errorf("%q gives %+v, %v", text, pair, err)
		}
	}
}
