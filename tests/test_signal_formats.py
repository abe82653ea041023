import json

import h5py
import numpy as np
import pytest
import soundfile
from scipy.io import loadmat, savemat
from signal_samples import write_bearings

import flawsmith
from flawsmith import InputError
from flawsmith.formats.recordings import open_tape

RATE = 2000
WAVE = np.random.default_rng(0).normal(0, 0.1, (1500, 2)).round(5)
TIMES = np.arange(len(WAVE)) / RATE


def table(header="time,x,y\n", mark=",", decimal=".", first=TIMES, ending="\n", footer="", encoding="utf-8", wave=WAVE):
    columns = [] if first is None else [[own if isinstance(own, str) else f"{own:g}" for own in first]]
    columns += [[f"{value:g}" for value in own] for own in wave.T]
    rows = "".join(mark.join(row).replace(".", decimal) + "\n" for row in zip(*columns, strict=True))
    return lambda path: path.write_bytes((header + rows + footer).replace("\n", ending).encode(encoding))


def mat_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in {"acc": WAVE.T, "Fs": np.array([[float(RATE)]])}.items():
            file.create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


FILES = {
    "plain.csv": table(),
    "german.csv": table("Messung 4;;\n\nZeit [ms];x;y\n", ";", ",", 1000 * TIMES, "\r\n", ";;\n"),
    "units.txt": table("t\tx\ty\nms\tg\tg\n", "\t", first=1000 * TIMES, encoding="utf-16"),
    "spaces.dat": table("# Sample rate: 2 kHz\n", "  ", first=None),
    "counted.csv": table("fs,2000\n,x,y\n  \n", first=range(len(WAVE)), footer="End of export\n"),
    "dated.csv": table("stamp,x,y\n", first=[f"01/02/2024 10:00:{own:07.4f}" for own in TIMES]),
    "chinese.csv": table("时间,水平振动,垂直振动\n", encoding="gb18030"),
    "24bit.wav": lambda path: soundfile.write(path, WAVE, RATE, "PCM_24"),
    "float.WAV": lambda path: soundfile.write(path, WAVE, RATE, "FLOAT", format="WAV"),
    "struct.mat": lambda path: savemat(path, {"run": {"acc": WAVE, "fs": RATE, "gains": [1, 2], "by": "A"}}),
    "timed.mat": lambda path: savemat(path, {"t": TIMES, "x": WAVE[:, 0], "y": WAVE[:, 1]}),
    "hdf.mat": mat_73,
    "packed.npz": lambda path: np.savez(path, signal=WAVE.T, sample_rate=RATE),
}


def everything(tape):
    return tape.read(0, tape.length)


@pytest.mark.parametrize("name", FILES)
def test_each_file_is_read_and_its_samples_are_written_like_it(name, tmp_path):
    (tmp_path / "data/fault").mkdir(parents=True)
    FILES[name](path := tmp_path / "data/fault" / name)
    tape = open_tape(path)
    assert tape.rate == pytest.approx(RATE)
    np.testing.assert_allclose(everything(tape), WAVE, atol=1e-6)

    flawsmith.fit(tmp_path / "data", tmp_path / "model", method="surrogate", window=256)
    made = flawsmith.generate(tmp_path / "model", tmp_path / "out", per_class=2)
    again = flawsmith.load(tmp_path / "out")
    assert [item.name for item in again.items] == [item.name for item in made.items]
    for ours, read in zip(made.items, again.items, strict=True):
        assert (read.content.suffix, read.tape.channels) == (path.suffix, tape.channels)
        assert open_tape(read.content).rate == pytest.approx(RATE)
        np.testing.assert_allclose(read.samples(), ours.samples(), atol=1e-6)
    assert len((tmp_path / "out/metadata.csv").read_text().splitlines()) == 3


def test_one_column_with_decimal_commas(tmp_path):
    table("", decimal=",", first=None, wave=WAVE[:, :1] + 1e-6)(tmp_path / "a.txt")
    np.testing.assert_allclose(everything(open_tape(tmp_path / "a.txt")), WAVE[:, :1], atol=1e-5)
    (tmp_path / "b.txt").write_text("1,52\n3,17\n2,84\n" * 9)
    with pytest.raises(InputError, match="one number or two"):
        open_tape(tmp_path / "b.txt")


def test_cwru_names_are_matched_across_files_and_written_back(tmp_path):
    (tmp_path / "data").mkdir()
    savemat(tmp_path / "data/97.mat", {"X097_FE_time": WAVE[:, 1:], "X097_DE_time": WAVE[:, :1], "X097RPM": 1796})
    savemat(
        tmp_path / "data/105.mat", {f"X105_{end}_time": n * WAVE[:, :1] for n, end in enumerate(("DE", "FE", "BA"), 2)}
    )
    first, second = flawsmith.load(tmp_path / "data").items
    assert [[item.tape.channels[n][5:7] for n in item.picked] for item in (first, second)] == [["DE", "FE"]] * 2
    assert second.rpm == 1796
    flawsmith.generate(flawsmith.fit(tmp_path / "data", method="recut", window=100), tmp_path / "out", per_class=2)
    written = loadmat(next((tmp_path / "out").glob("*_97.mat")))
    assert (written["X097_DE_time"].shape, written["X097RPM"].item()) == ((100, 1), 1796)


def test_other_data_gets_the_same_channels_by_name(tmp_path):
    table("t,y,x\n", wave=WAVE[:, ::-1])(tmp_path / "swapped.csv")
    (item,) = flawsmith.load(tmp_path).items
    np.testing.assert_allclose(item.with_channels(["x", "y"]).samples(), WAVE, atol=1e-6)
    with pytest.raises(InputError, match="has the channels y, x, where z are needed"):
        item.with_channels(["z"])


def test_mixed_rates_are_resampled_to_the_lowest(tmp_path):
    for label, rate in (("a", 48_000), ("b", 12_000)):
        (tmp_path / label).mkdir()
        times = np.arange(rate) / rate
        soundfile.write(tmp_path / label / "x.wav", np.sin(2 * np.pi * 443 * times), rate, "FLOAT")
    fast, slow = flawsmith.load(tmp_path).items
    assert (fast.rate, fast.length) == (12_000, 12_000)
    np.testing.assert_allclose(fast.read(5001, 6000), slow.read(5001, 6000), atol=2e-3)
    assert any("sample rate alone gives away" in warning for warning in flawsmith.inspect(tmp_path)["warnings"])


def test_inspect_warns_of_gain_and_offset(tmp_path):
    rng = np.random.default_rng(0)
    for folder, (gain, offset) in {"same": (1, 0), "louder": (3, 0), "raised": (1, 2)}.items():
        waves = [rng.normal(0, 1, 20_000), rng.normal(offset, gain, 20_000)]
        warnings = " ".join(flawsmith.inspect((waves, ["a", "b"]))["warnings"])
        assert ("gain" in warnings, "offset" in warnings) == (folder == "louder", folder == "raised")


def as_wav(change):
    return lambda root: soundfile.write(
        root / "outer/bad.wav", change(np.random.default_rng(0).normal(size=24_000)), 12_000, "FLOAT"
    )


def as_text(text):
    return lambda root: (root / "outer/bad.csv").write_text(text)


def listed(row):
    return lambda root: (root / "metadata.csv").write_text(f"file,sample_rate,channel\nouter/0.wav,{row}")


STEPS = "".join(f"{n / 12000},{np.sin(n * n)}\n" for n in range(50))
FAULTS = {
    "bad.wav: channel '1' holds NaN": as_wav(lambda x: np.where(x > 3.5, np.nan, x)),
    "bad.wav: channel '1' is flat": as_wav(np.zeros_like),
    "bad.wav: channel '1' is clipped": as_wav(lambda x: x.clip(-2, 2)),
    "bad.wav: has 100 samples, fewer than the window": as_wav(lambda x: x[:100]),
    "bad.wav: channel '1' looks like a spectrum": as_wav(lambda x: np.abs(np.fft.rfft(np.convolve(x, np.ones(9))))),
    "bad.wav: has the channels 1, 2": as_wav(lambda x: x.reshape(-1, 2)),
    "bad.wav: cannot be read": lambda root: (root / "outer/bad.wav").write_text("RIFF"),
    "bad.csv: holds a spectrum": as_text("Frequency (Hz),level\n" + STEPS),
    "bad.csv: line 52 holds NaN": as_text("t,x\n" + STEPS + "0.1,#VALUE!\n" + STEPS),
    "bad.csv: line 2 holds NaN": as_text("t,x\nn/a,0.3\n" + STEPS),
    "bad.csv: its times are uneven": as_text("t,x\n" + STEPS + "1,0.5\n1.1,0.2\n"),
    "bad.npy: has no sample rate, and other files have 12000 Hz": lambda root: np.save(
        root / "outer/bad.npy", WAVE[:, 0]
    ),
    r"bad.mat: the channel is unclear.* a \(1500 samples\), b \(1000": lambda root: savemat(
        root / "outer/bad.mat", {"a": WAVE[:, 0], "b": WAVE[:1000, 1]}
    ),
    "0.wav: the file says 12000 Hz, but metadata.csv says 48000": listed("48000,"),
    "0.wav: its sample_rate .* could be thousands": listed("12.000,"),
    "0.wav: has no channel 'DE'. Choose from: 1": listed(",DE"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_are_named_with_their_file(message, tmp_path):
    FAULTS[message](write_bearings(tmp_path))
    with pytest.raises(InputError, match=message):
        flawsmith.fit(tmp_path, method="recut")


def test_a_pickle_in_a_numpy_file_is_not_run(tmp_path):
    np.save(tmp_path / "a.npy", np.array([print], object))
    with pytest.raises(InputError, match=r"a\.npy: cannot be read"):
        flawsmith.load(tmp_path)


REFUSED = {
    "lvm/with_comments.lvm": "uneven",
    "uff/sample_dataset58_psd.uff": "spectrum",
    "mat-v5/teststruct_7.4_GLNX86.mat": "spectrum",
    "mat-v5/teststructnest_7.4_GLNX86.mat": "no waveform",
    "mat-v73/testhdf5_7.4_GLNX86.mat": "no waveform",
    "mat-v73/testfile1.mat": "fewer than the window|unclear",
}


def test_public_samples(shared):
    expected = {
        name: own
        for name, own in json.loads((shared / "formats/expected.json").read_text()).items()
        if "channels" in own
    }
    assert len(expected) > 25
    for name, own in expected.items():
        if name in REFUSED:
            with pytest.raises(InputError, match=REFUSED[name]):
                flawsmith.fit(shared / "formats" / name, method="recut")
            continue
        (item,) = flawsmith.load(shared / "formats" / name).items
        channels = [channel for channel in own["channels"] if channel["length"] == own["channels"][0]["length"]]
        rate = own["sample_rate_hz"] or own.get("rate_from_time_columns_hz") or channels[0].get("sample_rate_hz")
        assert (item.length, item.rate) == (channels[0]["length"], rate and pytest.approx(rate, rel=1e-4)), name
        np.testing.assert_allclose(item.samples()[:3].T, [c["first_values"] for c in channels], rtol=1e-5, err_msg=name)
