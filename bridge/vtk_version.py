"""The major and minor version of the VTK that is loaded, such as (9, 1) in ParaView 5.11."""

from vtkmodules.vtkCommonCore import vtkVersion

VTK_VERSION: tuple[int, int] = vtkVersion.GetVTKMajorVersion(), vtkVersion.GetVTKMinorVersion()
