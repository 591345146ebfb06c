// Voro++ as a library, on points in memory, for benchmarks/voronoi.py.

#include <vector>
#include <voro++/voro++.hh>

// Computes the volume of each point's cell in the unit cube. With shapes, it also keeps the corners
// and the faces of all, as BlockVoronoi does. Returns the number of those corners.
extern "C" long tessellate(long count, const double* points, int periodic, int shapes, double* volumes) {
    int blocks = int(cbrt(count / voro::optimal_particles) + 1);  // as its own command chooses
    voro::container box(0, 1, 0, 1, 0, 1, blocks, blocks, blocks, periodic, periodic, periodic, 8);
    for (long n = 0; n < count; n++) box.put(n, points[3 * n], points[3 * n + 1], points[3 * n + 2]);

    std::vector<double> corners, all_corners;
    std::vector<int> faces, all_faces;
    if (shapes) {
        all_corners.reserve(90 * count);
        all_faces.reserve(110 * count);
    }
    voro::voronoicell cell;
    voro::c_loop_all sites(box);
    if (sites.start()) do {
        if (!box.compute_cell(cell, sites)) continue;
        volumes[sites.pid()] = cell.volume();
        if (!shapes) continue;
        cell.vertices(sites.x(), sites.y(), sites.z(), corners);
        cell.face_vertices(faces);
        all_corners.insert(all_corners.end(), corners.begin(), corners.end());
        all_faces.insert(all_faces.end(), faces.begin(), faces.end());
    } while (sites.inc());
    return all_corners.size() / 3;
}
