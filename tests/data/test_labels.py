import openpyxl
import pytest

from pointcam import InputError, load_dataset

IDS = ["plot 1/007.ply", "plot 1/bäum, alt.ply", "plot 2/=x.ply", "plot 2/d.ply"]
NAMES = ["oak", "Föhre", "=ash", ""]


@pytest.fixture
def labelled(folder_of):
    root = folder_of(*IDS)

    def load(text, encoding="utf-8", **options):
        (root / "labels.csv").write_bytes(text.encode(encoding))
        return load_dataset(root, root / "labels.csv", **options)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'file,label\n007.ply,oak\n"bäum, alt.ply",Föhre\n=x.ply,=ash\nd.ply,\n',
        "sep=;\r\nLabel ;Mass;FILE\r\noak;1,5;7\r\n Föhre;2;bäum, alt\r\n;;\r\n=ash;3;=X.PLY\r\n",
        "Survey\tof\t2024\n\nScan\tSpecies\n007\toak\nbäum, alt\tFöhre\n=x\t=ash\n",
        "oak;C:\\scans\\plot 1\\007.ply\nFöhre;./plot 1/bäum, alt.ply\n=ash;plot 2/=x\n",
        ";file;label\n0;007.las;oak\n1;bäum, alt;Föhre\n2;=x;=ash\n7;007;oak\n",
    ],
)
def test_sheets_as_people_save_them(labelled, text, encoding):
    dataset = labelled(text, encoding)
    assert (dataset.ids, dataset.names, dataset.skipped) == (IDS, NAMES, [])


def test_a_workbook_with_a_title_and_several_sheets(folder_of, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Trees")
    for row in [
        ["Inventory"],
        [],
        ["Tree", "Height", "Kind"],
        [7, 1, "oak"],
        ["bäum, alt", 2, "Föhre"],
    ]:
        sheet.append(row)
    sheet.append(["plot 2/=x", 3, "=ash"])
    book.save(tmp_path / "labels.xlsx")
    root = folder_of(*IDS)
    assert load_dataset(root, tmp_path / "labels.xlsx", label_column="kind").names == NAMES
    with pytest.raises(InputError, match="Tree, Height, Kind.*--label-column"):
        load_dataset(root, tmp_path / "labels.xlsx")


def test_a_table_of_corrections_keeps_the_other_folder_names(labelled):
    assert labelled("007,plot 2\nd,\n").names == ["plot 2", "plot 1", "plot 2", ""]


def test_unmatched_rows_and_spellings_are_reported(labelled, capsys):
    dataset = labelled("gone.ply,elm\n007,Red oak\n=x,red  oak\nd,Red oak\n")
    assert dataset.classes == ["Red oak"]
    notes = capsys.readouterr().err
    assert '"gone.ply" (row 1)' in notes and '"red  oak"' in notes


@pytest.mark.parametrize(
    "text, options, cause",
    [
        ("file,label\n007,oak\n007.ply,ash\n", {}, 'Row 3 .* conflicts with "oak"'),
        ("file,label\nother,oak\n", {}, "None of its rows"),
        ("", {}, "None of its rows"),
        ("file,label\n007,oak\n", {"label_column": "kind"}, 'no column "kind"'),
    ],
)
def test_doubtful_sheets_are_refused(labelled, text, options, cause):
    with pytest.raises(InputError, match=cause):
        labelled(text, **options)


def test_a_stem_must_be_unique(folder_of, tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\n1,oak\n")
    with pytest.raises(InputError, match="could be a/1.ply, b/1.ply"):
        load_dataset(folder_of("a/1.ply", "b/1.ply"), tmp_path / "labels.csv")


def test_a_group_stays_on_one_side(folder_of, tmp_path):
    rows = "".join(f"{i:02},{'ab'[i % 2]},plot {i // 4}\n" for i in range(40))
    (tmp_path / "labels.csv").write_text("file,label,Group\n" + rows)
    dataset = load_dataset(folder_of(*(f"{i:02}.ply" for i in range(40))), tmp_path / "labels.csv")
    assert len(dataset.rows("test")) == 8
    assert all(len(set(plot)) == 1 for plot in dataset.splits.reshape(10, 4))
