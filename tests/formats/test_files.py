import json
import zipfile

import h5py
import laspy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pointcam import InputError, Shape, read, write
from pointcam.data.procedural import procedural_mesh


def cloud(seed, n=40):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 3)) * 10.0 ** rng.integers(-3, 3) + rng.choice([0, 5401234.5])
    normals = rng.normal(size=(n, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    colours, intensity = rng.integers(256, size=(n, 3)) / 255, rng.integers(4000, size=n)
    return Shape(
        points, None, normals, colours, intensity, rng.integers(30, size=n), {"t": rng.random(n)}
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("suffix", "ply xyz pts txt CSV asc npz las laz".split())
def test_clouds_come_back(tmp_path, suffix, seed):
    shape = cloud(seed)
    write(tmp_path / f"a.{suffix}", shape)
    again = read(tmp_path / f"a.{suffix}")
    tolerance = 1e-8 * np.ptp(shape.points, axis=0).max() + 1e-9 if "la" in suffix else 0
    assert_allclose(again.points, shape.points, atol=tolerance, rtol=0)
    for name, values in (shape.attributes | shape.fields).items():
        assert_allclose((again.attributes | again.fields)[name], values, atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("suffix", "ply obj stl npz".split())
def test_meshes_come_back(tmp_path, suffix, seed):
    points = cloud(seed).points
    mesh = Shape(points, np.random.default_rng(seed).integers(40, size=(25, 3)))
    write(tmp_path / f"a.{suffix}", mesh)
    again = read(tmp_path / f"a.{suffix}")
    tolerance = 1e-6 * np.ptp(points, axis=0).max() if suffix == "stl" else 0
    assert_allclose(again.points[again.faces], points[mesh.faces], atol=tolerance, rtol=0)


def rows(points):
    return "".join(" ".join(map(repr, row)) + "\n" for row in points.tolist())


def pcd(points, kind):
    import lzf

    head = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS {len(points)}\nDATA {kind}\n".encode()
    if kind == "binary_compressed":
        packed = lzf.compress(points.T.tobytes(), 2 * points.nbytes)
        return head + np.array([len(packed), points.nbytes], "<u4").tobytes() + packed
    return head + (points.tobytes() if kind == "binary" else rows(points).encode())


def write_hdf5(path, points):
    with h5py.File(path, "w") as file:
        file["scan/cloud"] = points.T


def write_e57(path, points):
    import pye57

    with pye57.E57(str(path), mode="w") as file:
        file.write_scan_raw(
            {f"cartesian{a}": c.astype(float) for a, c in zip("XYZ", points.T, strict=True)}
        )


def write_glb(path, points):
    import trimesh

    trimesh.PointCloud(points).export(path)


def text_ply(points):
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    faces = "element face 2\nproperty list uchar int vertex_indices\n"
    head = f"ply\nformat ascii 1.0\nelement vertex {len(points)}\n{properties}{faces}end_header\n"
    return head + rows(points) + "3 0 1 2\n5 3 4 5 6 7\n"


OTHER_WRITERS = {
    "a.off": lambda path, p: path.write_text(f"OFF\n{len(p)} 1 0\n{rows(p)}4 0 1 2 3\n"),
    "text.ply": lambda path, p: path.write_text(text_ply(p)),
    "text.pcd": lambda path, p: path.write_bytes(pcd(p, "ascii")),
    "binary.pcd": lambda path, p: path.write_bytes(pcd(p, "binary")),
    "packed.pcd": lambda path, p: path.write_bytes(pcd(p, "binary_compressed")),
    "a.bin": lambda path, p: np.c_[p, p[:, 0]].tofile(path),
    "a.npy": np.save,
    "a.h5": write_hdf5,
    "a.e57": write_e57,
    "a.glb": write_glb,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", OTHER_WRITERS)
def test_formats_that_we_only_read(tmp_path, name, seed):
    points = np.random.default_rng(seed).normal(size=(30 + seed, 3)).astype(np.float32)
    OTHER_WRITERS[name](tmp_path / name, points)
    assert_array_equal(read(tmp_path / name).points, points)


def any_file(path):
    points = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    if path.name in OTHER_WRITERS:
        OTHER_WRITERS[path.name](path, points)
    else:
        faces = np.arange(30).reshape(-1, 3) if path.suffix in (".ply", ".obj", ".stl") else None
        write(path, Shape(points.astype(float) + 5e6 * (path.stem == "far"), faces))
    return path.read_bytes()


WITH_COUNTS = [name for name in OTHER_WRITERS if name != "a.bin"]
WITH_COUNTS += ["b.ply", "b.stl", "far.stl", "b.pts", "b.npz", "b.las", "b.laz"]


@pytest.mark.parametrize("name", WITH_COUNTS)
def test_a_cut_file_is_never_a_shorter_shape(tmp_path, name):
    content = any_file(tmp_path / name)
    for length in np.linspace(0, len(content) - 25, 40).astype(int):
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(InputError, match=name):
            read(tmp_path / name)


@pytest.mark.parametrize(
    "name", "a.off text.ply b.ply text.pcd binary.pcd b.obj b.stl far.stl b.pts b.csv a.bin".split()
)
def test_mangled_files_give_a_shape_or_a_message_of_our_own(tmp_path, name):
    content, rng = any_file(tmp_path / name), np.random.default_rng(0)
    pieces = [
        b"",
        b"\n",
        b"\r",
        b" ",
        b"-",
        b"9" * 12,
        b"e999",
        b",",
        b'"',
        b"#",
        b"/",
        b"\xff",
        b"nan",
    ]
    refused = 0
    for _ in range(250):
        mangled = content
        for _ in range(rng.integers(1, 4)):
            at = int(len(mangled) * rng.random() ** 3)
            mangled = (
                mangled[:at] + pieces[rng.integers(len(pieces))] + mangled[at + rng.integers(4) :]
            )
        (tmp_path / name).write_bytes(mangled)
        try:
            assert np.isfinite(read(tmp_path / name).points).all()
        except InputError as error:
            assert "damaged or cut short (" not in str(error), mangled
            refused += 1
    assert 0 < refused < 250


def test_claims_past_the_limits_are_refused(tmp_path):
    with h5py.File(tmp_path / "hollow.h5", "w") as file:
        file.create_dataset("points", (10**11, 3), "f4", chunks=(1000, 3))
    with (
        zipfile.ZipFile(tmp_path / "claims.npz", "w") as archive,
        archive.open("points.npy", "w") as file,
    ):
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**10, 3)}
        np.lib.format.write_array_header_1_0(file, header)
    with (tmp_path / "sparse.ply").open("wb") as file:
        file.write(text_ply(np.zeros((1, 3))).replace("vertex 1", "vertex 9000000000").encode())
    scene = {
        "accessors": [{"bufferView": 0, "count": 10**6}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "nodes": [{"mesh": 0}] * 10**4,
    }
    (tmp_path / "forest.gltf").write_text(json.dumps(scene))
    for path in list(tmp_path.iterdir()):
        with pytest.raises(InputError, match="expand|promises"):
            read(path)


@pytest.mark.parametrize("version, point_format", [("1.2", 1), ("1.2", 3), ("1.4", 6)])
def test_las_keeps_its_header_and_fields(tmp_path, version, point_format):
    las = laspy.create(file_version=version, point_format=point_format)
    las.header.scales, las.header.offsets = [0.01, 0.01, 0.001], [512000, 5401000, 0]
    las.header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["somewhere"]'))
    las.add_extra_dim(laspy.ExtraBytesParams("height above ground", "f4"))
    las.x, las.y, las.z = (np.arange(12.0).reshape(4, 3) + [512000, 5401000, 0]).T
    las.return_number, las.withheld, las.gps_time = [1, 2, 3, 1], [0, 1, 0, 0], [1.5, 2, 3, 4]
    las["height above ground"] = [0.5, 1, 2, 3]
    las.write(tmp_path / "in.las")
    write(tmp_path / "out.laz", read(tmp_path / "in.las"))
    again = laspy.read(tmp_path / "out.laz")
    assert_array_equal(again.points.array, las.points.array)
    assert_array_equal(
        [again.header.scales, again.header.offsets], [las.header.scales, las.header.offsets]
    )
    assert again.vlrs.get("WktCoordinateSystemVlr")[0].string == 'PROJCS["somewhere"]'


STEP = """ISO-10303-21;
HEADER; FILE_DESCRIPTION((''),'2;1'); FILE_NAME('','',(''),(''),'','','');
FILE_SCHEMA(('AUTOMOTIVE_DESIGN')); ENDSEC; DATA;
#1=APPLICATION_CONTEXT(''); #2=PRODUCT_CONTEXT('',#1,''); #3=PRODUCT('plate','plate','',(#2));
#4=PRODUCT_DEFINITION_FORMATION('','',#3); #5=PRODUCT_DEFINITION_CONTEXT('',#1,'design');
#6=PRODUCT_DEFINITION('','',#4,#5); #7=PRODUCT_DEFINITION_SHAPE('','',#6);
#8=(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.MILLI.,.METRE.));
#9=(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT((#8))
REPRESENTATION_CONTEXT('',''));
#10=CARTESIAN_POINT('',(0.,0.,30.)); #11=CARTESIAN_POINT('',(20.,0.,30.));
#12=DIRECTION('',(0.,0.,1.)); #13=DIRECTION('',(1.,0.,0.)); #14=AXIS2_PLACEMENT_3D('',#10,#12,#13);
#15=CIRCLE('',#14,20.); #16=VERTEX_POINT('',#11); #17=EDGE_CURVE('',#16,#16,#15,.T.);
#18=ORIENTED_EDGE('',*,*,#17,.T.); #19=EDGE_LOOP('',(#18)); #20=FACE_OUTER_BOUND('',#19,.T.);
#21=PLANE('',#14); #22=ADVANCED_FACE('',(#20),#21,.T.); #23=OPEN_SHELL('',(#22));
#24=SHELL_BASED_SURFACE_MODEL('',(#23)); #25=MANIFOLD_SURFACE_SHAPE_REPRESENTATION('',(#24),#9);
#26=SHAPE_DEFINITION_REPRESENTATION(#7,#25);
ENDSEC; END-ISO-10303-21;
"""


def test_step_gives_a_mesh_in_metres(tmp_path, command):
    pytest.importorskip("cascadio")
    (tmp_path / "disc.STP").write_text(STEP)
    facts = command("info", tmp_path / "disc.STP")
    assert facts["area"] == pytest.approx(np.pi * 0.02**2, rel=0.01)
    assert_allclose(facts["centroid"], [0, 0, 0.03], atol=1e-5)


def test_a_refused_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.las").write_text("old")
    for shape in (procedural_mesh("mug"), Shape(np.eye(3), labels=[0, 1, 999])):
        with pytest.raises(InputError):
            write(tmp_path / "a.las", shape)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_every_ordinary_file_is_read_right(shared, command):
    answers = json.loads((shared / "files/answers.json").read_text())["ordinary"]
    for name, answer in answers.items():
        facts = command("info", shared / "files/ordinary" / name)
        for key in answer.keys() & {"kind", "points", "vertices", "triangles"}:
            assert facts[key] == answer[key], (name, key)
        for key in ("min", "max", "centroid"):
            assert_allclose(facts[key], answer[key], 0, answer["tolerance"], err_msg=name)
        assert (facts["area"] or 0) == pytest.approx(answer.get("area", 0), rel=1e-4), name
        optional = {*answer.get("may_have", []), *["normals"] * (answer["kind"] == "mesh")}
        assert {*answer["has"]} <= {*facts["has"]} <= {*answer["has"], *optional}, name
        for key, mean in answer.get("means", {}).items():
            assert_allclose(facts["means"][key], mean, 1e-4, 0.005, err_msg=name)


def test_every_bad_file_is_refused_with_its_cause(shared, command):
    words = {
        "truncated": "cut short",
        "empty": "empty",
        "face_index": "vertex index",
        "lfs_pointer": "Git LFS",
        "html": "web page",
        "missing_file": "missing",
        "pickle": "pickle",
        "no_coordinates": "no z coordinate",
    }
    for name, answer in json.loads((shared / "files/answers.json").read_text())["bad"].items():
        message = command.refusal("info", shared / "files/bad" / name)
        assert words[answer["cause"]] in message.partition(f"{name}: ")[2], message
