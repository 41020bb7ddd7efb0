"""Which benchmarks the flags select, and which flags are refused."""

import pytest


def rungs_of(names):
    return {name.rsplit("/", 1)[0] for name in names}


def test_without_a_gpu_the_default_is_the_cpu_ladder(bench):
    names = bench.names()
    assert "matmul/f32/cpu_naive/256x256x256" in names
    assert "matmul/f32/cpu_naive/1024x1024x1024" not in names
    assert "matmul/f32/cpu_threaded/1024x1024x1024" in names
    assert all(name.startswith("matmul/f32/cpu_") for name in names)


def test_list_shows_rungs_that_cannot_run_here(bench):
    lines = {line.split()[0]: line for line in bench("--list").stdout.splitlines()}
    assert "sm_90 only" in lines["matmul/bf16/wgmma"]
    assert "not here: no GPU" in lines["matmul/bf16/wgmma"]
    assert "not here" not in lines["matmul/f32/cpu_tiled"]


def test_a_filter_brings_the_baseline_and_may_be_anchored(bench):
    assert bench.names("--benchmark_filter=^matmul/f32/tiled/4096x4096x4096$") == [
        "matmul/f32/tiled/4096x4096x4096",
        "matmul/f32/cublas/4096x4096x4096",
    ]


def test_a_filter_alone_searches_every_family(bench):
    assert {"matmul/f32/naive", "softmax/f32/naive"} <= rungs_of(
        bench.names("--benchmark_filter=/naive/")
    )


def test_a_leading_minus_excludes(bench):
    rungs = rungs_of(bench.names("--suite=ladder", "--benchmark_filter=-naive"))
    assert "matmul/f32/tiled" in rungs
    assert not any("naive" in rung for rung in rungs)


def test_a_suite_gains_only_the_rungs_that_a_filter_names(bench):
    assert rungs_of(bench.names("--suite=odd", "--benchmark_filter=bf16")) == {
        "matmul/bf16/auto",
        "matmul/bf16/cublas",
    }
    assert "matmul/f32/tiled/1000x1000x1000" in bench.names(
        "--suite=odd", "--benchmark_filter=/tiled/"
    )


def test_spellings_of_one_shape_run_once(bench):
    shapes = ["--shape=8x4x2", "--shape=08X4x2_nn", "--shape=8x4x2_TN"]
    assert bench.names("--benchmark_filter=cpu_openblas", *shapes) == [
        "matmul/f32/cpu_openblas/8x4x2",
        "matmul/f32/cpu_openblas/8x4x2_tn",
    ]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--shape=0x4x4", "M is '0'"),
        ("--shape=abc", "MxNxK"),
        ("--shape=4x4x-1", "K is '-1'"),
        ("--shape=4x4x4_up", "'up'"),
        ("--shape=99999999999x1x1", "2147483647"),
        ("--shape=900000x900000x900000", "GB of memory"),
        ("--speed=11", "--speed=11"),
        ("stray", "stray"),
        ("--suite=all", "--suite"),
        ("--cache=tepid", "--cache"),
        ("--seed=-1", "--seed"),
        ("--benchmark_repetitions=0", "--benchmark_repetitions"),
        ("--benchmark_min_time=soon", "--benchmark_min_time"),
        ("--benchmark_format=xml", "--benchmark_format"),
        ("--benchmark_filter=(", "regular expression"),
        ("--benchmark_filter=pipelind", "matmul/f32/pipelined"),
        ("--results=no/such/folder.csv", "No such file"),
        ("--benchmark_out=no/such/folder.json", "No such file"),
        ("--shapes=absent.csv", "No such file"),
        ("--require-gpu", "no GPU"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(bench, flag, cause):
    assert cause in bench.refusal(flag)
    assert not list(bench.folder.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        "m,n,k,a_transposed,b_transposed\n8,4,2,0,0\n3,5,7,1,0\n8,4,2,0,0\n",
        "\ufeffM;N;K;A_Transposed;B_Transposed\r\n8;4;2;0;0\r\n;;;;\r\n3,0;5;7;TRUE;FALSE\r\n",
        'Our shapes, v2\n\nnote\tk\tn\tm\ta transposed\n"a\tb"\t2\t4\t8\t0\n\t7\t5\t3\t1',
        "shape\r8x4x2\r3x5x7_tn\r",
    ],
)
def test_a_shapes_file_reads_the_same_however_it_was_saved(bench, text):
    (bench.folder / "shapes.csv").write_bytes(text.encode())
    assert bench.names("--shapes=shapes.csv", "--benchmark_filter=cpu_openblas") == [
        "matmul/f32/cpu_openblas/8x4x2",
        "matmul/f32/cpu_openblas/3x5x7_tn",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m,n,k\n1,2,3\n\n4,0,6\n", "shapes.csv:4: shape '4x0x6': N is '0'"),
        ("m;n;k\n1.000;2;3\n", "shapes.csv:2:"),
        ("m,n,k\n1,760,2,3\n", "shapes.csv:2: the row has 4 cells"),
        ("m,n,k,a_transposed\n1,2,3,maybe\n", "shapes.csv:2: a_transposed is 'maybe'"),
        ("m,n,k\n#REF!,2,3\n", "shapes.csv:2:"),
        ("m,n,k,m\n1,2,3,4\n", "'m' twice"),
        ("shape\n1x2\n", "shapes.csv:2:"),
        ("m,n\n1,2\n", "'m,n,k' for matmul"),
        ("m,n,k\n", "no row"),
    ],
)
def test_a_bad_shapes_file_is_named_by_its_line(bench, text, cause):
    (bench.folder / "shapes.csv").write_text(text)
    assert cause in bench.refusal("--shapes=shapes.csv")
