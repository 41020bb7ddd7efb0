from sample_runs import name, rows, write_run


def test_a_drift_below_the_threshold_alarms_the_u_test_alone(rungs, tmp_path):
    slowed, drifting = name("tiled"), name("naive")
    (tmp_path / "slowed-benchmark.txt").write_text(f"{slowed}\n")
    for trial, time in enumerate([900, 915, 900]):
        write_run(tmp_path / f"plain-{trial}.csv", rows(slowed, 100), rows(drifting, time))
    for trial, time in [(1, 105), (2, 102)]:
        write_run(tmp_path / f"slowed-{trial}.csv", rows(slowed, time), rows(drifting, 900))
    assert rungs("calibration", tmp_path).out.splitlines()[1:] == [
        "rungs compare,0 of 2,0,1 of 2,2.0% to 5.0%,2,NVIDIA H100 80GB HBM3",
        "U test for each row,1 of 2,1,2 of 2,2.0% to 5.0%,2,NVIDIA H100 80GB HBM3",
    ]
