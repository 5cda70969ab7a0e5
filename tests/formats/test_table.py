import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pointcam import InputError, read
from pointcam.formats.cells import scan

POINTS = np.array([[1234.5, -2.25, 3], [4, 5.5, 6], [7.125, 8, 9.5], [1, 0.5, 2]])


def table(row, head="", foot=""):
    return head + "".join(row.format(*point, i=i + 1) for i, point in enumerate(POINTS)) + foot


FORMS = [
    table("{} {} {}\r"),
    table("  {}\t {}   {}  # note\n\n", "% made by a script\n"),
    table("{}, {}, {},\r\n", foot=",,,\r\n"),
    table("{}|{}|{}\n", "X|Y|Z\n-|-|-\n"),
    table("{};{};{}\n", "sep=;\nx;y;z\nm;m;m\n").replace(".", ","),
    table('"{}","{}","{}"\n').replace(".", ","),
    table('"{:,}",{},{}\n', "x,y,z\n"),
    table("{:e} {:+} {:.20f}\n").replace("-", "−"),
    table("{},{},{}\n", "Origin,100,200,300\n2024 survey\n\nx,y,z\n"),
    table("{} {} {}\n", "Scan 3 of 12 on day 5\n"),
    table("{i},{},{},{}\n", ",0,1,2\n"),
    table("{i} {} {} {}\n", "Point ID X (m) Y (m) Z (m)\n"),
    table('"{i}" {} {} {}\n', '"x" "y" "z"\n'),
    table("10{i}\t{}\t{}\t{}\n"),
    table('P {i},{},{},{},"oak, old"\n', foot="Total,1,2,3,\n"),
    table("{2},{1},{0},\n", "Elevation,Northing,Easting,Remark\n"),
    table(",{},{},{}\n", ",x,y,z\n", ",NA,NA,4\n,1,,2\n"),
    table("{} {} {}\n", "# columns: x y z\n", "End of file\n"),
    table("{},{},{}\n", "a,b,c\n"),
    "x,y,z\n1234.5,-2.25,3\n4,5.5,6\nx,y,z\n7.125,8,9.5\n1,0.5,2",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", FORMS)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert_array_equal(read(tmp_path / "a.txt").points, POINTS)


@pytest.mark.parametrize(
    "text, cause",
    [
        (table("{} {} {}\n", foot="1 2\n3 4 5\n"), "line 5 has 2 of its 3"),
        (table("{},{},{}\n", foot="1,2,"), "cut short"),
        (table("{} {} {} 7\n", foot="1 2 3"), "cut short"),
        (table("{} {} {}\n", foot="1 2 3 4 5 6\n"), "line 5 has 6 values"),
        (table("{},{},{}\n", foot="1,2O,3\n"), 'Line 5 has "2O"'),
        (table("{} {} {}\n", "3\n"), "counts 3 points, but 4"),
        (table("{},{},{}\n", "x,y,z\n").replace(".", ","), "both decimals and columns"),
        (table("{},{},{}\n", "lat,lon,alt\n"), "degrees"),
        (table("{},{},{},5\n", "mass,length,width,price\n"), "no coordinates among"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.csv")


def test_labels_may_be_words(tmp_path):
    (tmp_path / "a.csv").write_text(table("{},{},{},leg {i}\n", "x,y,z,Class\n"))
    assert read(tmp_path / "a.csv").labels.tolist() == ["leg 1", "leg 2", "leg 3", "leg 4"]


def test_scanning_agrees_with_python_on_random_text():
    rng, alphabet = np.random.default_rng(0), np.frombuffer(b"0123456789.e+-x  \n\r", np.uint8)
    content = alphabet[rng.integers(len(alphabet), size=2**20 + 5000)].tobytes() + b"\n"
    cells, lines = scan(content), content.splitlines()
    assert cells.widths.tolist() == [len(line.split()) for line in lines]
    for word, value, mark in zip(
        content[-50_000:].split()[:0:-1], cells.values[::-1], cells.marks[::-1], strict=False
    ):
        try:
            expected = float(word)
        except ValueError:
            assert mark, word
        else:
            assert not mark and (value == pytest.approx(expected) or abs(expected) > 1e300), word
