<ServerManagerConfiguration>
  <!-- Made by 'make generated' from the filters' declarations. -->
  <ProxyGroup name="sources">
    <SourceProxy name="JetInCrossFlow" label="Jet In Cross Flow" class="parablocks.filters.JetInCrossFlow" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Makes a jet that rises from a wall, bends over in the wind and rolls up into eddies." long_help="Makes a jet that rises from a wall, bends over in the wind and rolls up into eddies.">Makes a jet that rises from a wall, bends over in the wind and rolls up into eddies. It is a formula, not a simulation. The image has the point arrays velocity and concentration, and each rank makes only its own piece.</Documentation>
      <IntVectorProperty name="Resolution" command="SetResolution" number_of_elements="1" default_values="64" label="Resolution">
        <IntRangeDomain name="range" min="1" />
        <Documentation>The number of cells along y and z. There are twice as many along x.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="NumberOfTimeSteps" command="SetNumberOfTimeSteps" number_of_elements="1" default_values="1" label="Number Of Time Steps">
        <IntRangeDomain name="range" min="1" />
        <Documentation>With more than one, the eddies drift and the wind veers.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Duration" command="SetDuration" number_of_elements="1" default_values="20.0" label="Duration">
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="NumberOfTimeSteps" value="1" inverse="1" />
        </Hints>
        <Documentation>The time of the last step. The wind crosses the box in 20.</Documentation>
      </DoubleVectorProperty>
      <PropertyGroup label="Time">
        <Property name="NumberOfTimeSteps" />
        <Property name="Duration" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <DoubleVectorProperty name="TimestepValues" repeatable="1" information_only="1" panel_visibility="never">
        <TimeStepsInformationHelper />
      </DoubleVectorProperty>
      <Hints>
        <ShowInMenu category="Parablocks" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockFileReader" label="Block File Reader" class="parablocks.io.BlockFileReader" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Reads what BlockFileWriter wrote, on any number of ranks." long_help="Reads what BlockFileWriter wrote, on any number of ranks.">Reads what BlockFileWriter wrote, on any number of ranks. A grid is cut anew into a piece for each rank. Other data is dealt out in its blocks.</Documentation>
      <StringVectorProperty name="FileName" command="AddFileName" clean_command="ClearFileName" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" panel_visibility="never" label="File Name">
        <FileListDomain name="files" />
        <Documentation>A file; or time steps, as a list or as a pattern such as step*.pblk.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <DoubleVectorProperty name="TimestepValues" repeatable="1" information_only="1" panel_visibility="never">
        <TimeStepsInformationHelper />
      </DoubleVectorProperty>
      <Hints>
        <ReaderFactory extensions="pblk" file_description="Block files (Parablocks)" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockVolumeReader" label="Block Volume Reader" class="parablocks.io.BlockVolumeReader" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Reads raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF volumes, each rank its own piece." long_help="Reads raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF volumes, each rank its own piece.">Reads raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF volumes, each rank its own piece. The output is an image, or a rectilinear grid if an axis is uneven. That of an ocean or weather model is a curvilinear grid where it needs one. Time steps come from a time axis or from a series of files.</Documentation>
      <StringVectorProperty name="FileName" command="AddFileName" clean_command="ClearFileName" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" panel_visibility="never" label="File Name">
        <FileListDomain name="files" />
        <Documentation>A file; or a series, as a list or as a pattern such as step*.npy.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="PointArrayInfo" information_only="1" command="GetPointDataArraySelection" number_of_elements_per_command="2" element_types="2 0" si_class="vtkSIDataArraySelectionProperty" />
      <StringVectorProperty name="PointArrayStatus" repeat_command="1" command="GetPointDataArraySelection" number_of_elements_per_command="2" element_types="2 0" si_class="vtkSIDataArraySelectionProperty" information_property="PointArrayInfo" label="Point Array Status">
        <ArraySelectionDomain name="array_list">
          <RequiredProperties>
            <Property name="PointArrayInfo" function="ArrayList" />
          </RequiredProperties>
        </ArraySelectionDomain>
        <Documentation>The point arrays to read.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="CellArrayInfo" information_only="1" command="GetCellDataArraySelection" number_of_elements_per_command="2" element_types="2 0" si_class="vtkSIDataArraySelectionProperty" />
      <StringVectorProperty name="CellArrayStatus" repeat_command="1" command="GetCellDataArraySelection" number_of_elements_per_command="2" element_types="2 0" si_class="vtkSIDataArraySelectionProperty" information_property="CellArrayInfo" label="Cell Array Status">
        <ArraySelectionDomain name="array_list">
          <RequiredProperties>
            <Property name="CellArrayInfo" function="ArrayList" />
          </RequiredProperties>
        </ArraySelectionDomain>
        <Documentation>The cell arrays to read.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="GridNames" command="GetGridNames" information_only="1" si_class="vtkSIDataArrayProperty" />
      <StringVectorProperty name="Grid" command="SetGrid" number_of_elements="1" default_values="" label="Grid">
        <StringListDomain name="array_list">
          <RequiredProperties>
            <Property name="GridNames" function="ArrayList" />
          </RequiredProperties>
        </StringListDomain>
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .raw .vec .bin .dat" inverse="1" />
        </Hints>
        <Documentation>For HDF5 and netCDF files with several grids: a grid's label, its group, or a variable on it. Empty means the first of those with most axes.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="GridFile" command="SetGridFile" number_of_elements="1" default_values="" label="Grid File">
        <FileListDomain name="files" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .raw .vec .bin .dat" inverse="1" />
        </Hints>
        <Documentation>For the output of an ocean or weather model: the netCDF file with its coordinates, masks and depths. Empty means one among the files, or beside them under the model's usual name.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Member" command="SetMember" number_of_elements="1" default_values="-1" label="Member">
        <IntRangeDomain name="range" min="-1" />
        <Documentation>Which member of an ensemble is read, from 0; likewise for any axis that is neither space nor time. With -1 it is the first, and a warning tells if there are more.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="MissingValues" command="AddMissingValues" clean_command="ClearMissingValues" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Missing Values">
        <Documentation>Values that mean missing although the file does not say so, such as -9999 or 1e20. They become NaN in every array.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Dimensions" command="SetDimensions" number_of_elements="3" default_values="0 0 0" label="Dimensions">
        <IntRangeDomain name="range" min="0 0 0" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .h5 .hdf5 .hdf .he5 .nc .nc3 .nc4 .cdf .ncdf .netcdf" inverse="1" />
        </Hints>
        <Documentation>For raw files: the number of points along x, y and z. x is the fastest in the file.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="DataScalarType" command="SetDataScalarType" number_of_elements="1" default_values="10" label="Data Scalar Type">
        <EnumerationDomain name="enum">
          <Entry text="char" value="2" />
          <Entry text="unsigned char" value="3" />
          <Entry text="short" value="4" />
          <Entry text="unsigned short" value="5" />
          <Entry text="int" value="6" />
          <Entry text="unsigned int" value="7" />
          <Entry text="long" value="8" />
          <Entry text="unsigned long" value="9" />
          <Entry text="float" value="10" />
          <Entry text="double" value="11" />
        </EnumerationDomain>
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .h5 .hdf5 .hdf .he5 .nc .nc3 .nc4 .cdf .ncdf .netcdf" inverse="1" />
        </Hints>
        <Documentation>For raw files: the type of the values.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="NumberOfScalarComponents" command="SetNumberOfScalarComponents" number_of_elements="1" default_values="1" label="Number Of Scalar Components">
        <IntRangeDomain name="range" min="1" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .h5 .hdf5 .hdf .he5 .nc .nc3 .nc4 .cdf .ncdf .netcdf" inverse="1" />
        </Hints>
        <Documentation>For raw files: how many values each point has.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="DataByteOrder" command="SetDataByteOrder" number_of_elements="1" default_values="1" label="Data Byte Order">
        <EnumerationDomain name="enum">
          <Entry text="BigEndian" value="0" />
          <Entry text="LittleEndian" value="1" />
        </EnumerationDomain>
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .h5 .hdf5 .hdf .he5 .nc .nc3 .nc4 .cdf .ncdf .netcdf" inverse="1" />
        </Hints>
        <Documentation>For raw files: the order of a value's bytes.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="HeaderSize" command="SetHeaderSize" number_of_elements="1" default_values="-1" label="Header Size">
        <IntRangeDomain name="range" min="-1" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .h5 .hdf5 .hdf .he5 .nc .nc3 .nc4 .cdf .ncdf .netcdf" inverse="1" />
        </Hints>
        <Documentation>For raw files: the bytes before the values. With -1 there are none, and none after them.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="DataOrigin" command="SetDataOrigin" number_of_elements="3" default_values="0.0 0.0 0.0" label="Data Origin" panel_visibility="advanced">
        <Documentation>The first point, if the format does not say.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="DataSpacing" command="SetDataSpacing" number_of_elements="3" default_values="1.0 1.0 1.0" label="Data Spacing" panel_visibility="advanced">
        <Documentation>The distance between points, if the format does not say.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="ScalarArrayName" command="SetScalarArrayName" number_of_elements="1" default_values="" label="Scalar Array Name" panel_visibility="advanced">
        <Documentation>The name of an array that has none. Empty means MetaImage or ImageFile, as in ParaView.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="Axes" command="SetAxes" number_of_elements="1" default_values="" label="Axes" panel_visibility="advanced">
        <Documentation>What an array's axes are, slowest first, in the letters t, z, y, x, c for components and e for members: czyx, say. Empty means what the file says, or else the likeliest.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="JoinVectors" command="SetJoinVectors" number_of_elements="1" default_values="1" label="Join Vectors" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>Also offer a vector for variables that are named like its components: u, v, w or x-velocity, y-velocity, z-velocity.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="VectorComponents" command="AddVectorComponents" clean_command="ClearVectorComponents" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Vector Components" panel_visibility="advanced">
        <Documentation>Two or three variables to join as the array vector.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="VectorFrame" command="SetVectorFrame" number_of_elements="1" default_values="0" label="Vector Frame" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Grid" value="1" />
          <Entry text="East" value="2" />
        </EnumerationDomain>
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .raw .vec .bin .dat" inverse="1" />
        </Hints>
        <Documentation>On a curvilinear or projected grid: whether the components in the file point along the grid's axes, or east and north. Auto goes by the model and by their names.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="IndexSpace" command="SetIndexSpace" number_of_elements="1" default_values="0" label="Index Space" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .raw .vec .bin .dat" inverse="1" />
        </Hints>
        <Documentation>Read a model's output as it is stored: one of its grids, by its indices or its plain axes, with nothing turned, masked or moved to other points.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="IgnoreFileTimes" command="SetIgnoreFileTimes" number_of_elements="1" default_values="0" label="Ignore File Times" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>Count the steps from 0 in the order of the files' names, whatever times the files state.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ExactIntegers" command="SetExactIntegers" number_of_elements="1" default_values="1" label="Exact Integers" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>Keep 64-bit integers that a float would round, and blank their missing samples. If this is off, they become floats with NaN, as other integers with missing values do.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="VOI" command="SetVOI" number_of_elements="6" default_values="0 -1 0 -1 0 -1" label="VOI" panel_visibility="advanced">
        <IntRangeDomain name="range" min="-1 -1 -1 -1 -1 -1" />
        <Documentation>The sub-box to read: the first and last index along x, y and z. -1 is the last of all.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SampleRate" command="SetSampleRate" number_of_elements="3" default_values="1 1 1" label="Sample Rate" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1 1 1" />
        <Documentation>The stride along x, y and z: 2 reads every other point.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Contents">
        <Property name="Grid" />
        <Property name="Member" />
        <Property name="ScalarArrayName" />
        <Property name="Axes" />
        <Property name="IgnoreFileTimes" />
        <Property name="ExactIntegers" />
      </PropertyGroup>
      <PropertyGroup label="Model">
        <Property name="GridFile" />
        <Property name="VectorFrame" />
        <Property name="IndexSpace" />
      </PropertyGroup>
      <PropertyGroup label="Missing Values">
        <Property name="MissingValues" />
      </PropertyGroup>
      <PropertyGroup label="Raw File">
        <Property name="Dimensions" />
        <Property name="DataScalarType" />
        <Property name="NumberOfScalarComponents" />
        <Property name="DataByteOrder" />
        <Property name="HeaderSize" />
      </PropertyGroup>
      <PropertyGroup label="Geometry">
        <Property name="DataOrigin" />
        <Property name="DataSpacing" />
      </PropertyGroup>
      <PropertyGroup label="Vectors">
        <Property name="JoinVectors" />
      </PropertyGroup>
      <PropertyGroup label="Vector Components">
        <Property name="VectorComponents" />
      </PropertyGroup>
      <PropertyGroup label="Sub-Box">
        <Property name="VOI" />
        <Property name="SampleRate" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="FileEnding" command="GetFileEnding" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <DoubleVectorProperty name="TimestepValues" repeatable="1" information_only="1" panel_visibility="never">
        <TimeStepsInformationHelper />
      </DoubleVectorProperty>
      <Hints>
        <ReaderFactory extensions="npy vec" file_description="Volume files (Parablocks)" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="yieldingBlockVolumeReader" label="Parablocks Block Volume Reader" class="parablocks.io.BlockVolumeReader" si_class="vtkSIPythonSourceProxy" base_proxygroup="sources" base_proxyname="BlockVolumeReader">
      <Hints>
        <ReaderFactory extensions="bin bov cdf dat h5 hdf hdf5 he5 mha mhd nc nc3 nc4 ncdf netcdf nhdr nrrd raw" file_description="Volume files (Parablocks)" />
      </Hints>
    </SourceProxy>
  </ProxyGroup>
  <ProxyGroup name="filters">
    <SourceProxy name="BlockThreshold" label="Block Threshold" class="parablocks.filters.BlockThreshold" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Keeps the cells whose values lie in a range." long_help="Keeps the cells whose values lie in a range.">Keeps the cells whose values lie in a range. It keeps the cells and arrays that ParaView's Threshold keeps, from any dataset. NaN lies in no range, and blanked cells are never kept.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" />
        <Documentation>Any dataset, or a composite of datasets.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Scalars" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Scalars">
        <ArrayListDomain name="array_list" attribute_type="Scalars">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array to test.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="ThresholdMethod" command="SetThresholdMethod" number_of_elements="1" default_values="0" label="Threshold Method">
        <EnumerationDomain name="enum">
          <Entry text="Between" value="0" />
          <Entry text="Below Lower Threshold" value="1" />
          <Entry text="Above Upper Threshold" value="2" />
        </EnumerationDomain>
        <Documentation>Which values pass. The thresholds themselves always do.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="LowerThreshold" command="SetLowerThreshold" number_of_elements="1" default_values="-1e+299" label="Lower Threshold">
        <ArrayRangeDomain name="range" default_mode="min">
          <RequiredProperties>
            <Property name="Input" function="Input" />
            <Property name="Scalars" function="ArraySelection" />
            <Property name="SelectedComponent" function="ComponentSelection" />
          </RequiredProperties>
        </ArrayRangeDomain>
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="or">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="ThresholdMethod" value="2" inverse="1" />
              <Expression type="and">
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="AllScalars" value="0" />
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="UseContinuousCellRange" value="1" />
              </Expression>
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>The lower end of the range.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="UpperThreshold" command="SetUpperThreshold" number_of_elements="1" default_values="1e+299" label="Upper Threshold">
        <ArrayRangeDomain name="range" default_mode="max">
          <RequiredProperties>
            <Property name="Input" function="Input" />
            <Property name="Scalars" function="ArraySelection" />
            <Property name="SelectedComponent" function="ComponentSelection" />
          </RequiredProperties>
        </ArrayRangeDomain>
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="or">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="ThresholdMethod" value="1" inverse="1" />
              <Expression type="and">
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="AllScalars" value="0" />
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="UseContinuousCellRange" value="1" />
              </Expression>
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>The upper end of the range.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="AllScalars" command="SetAllScalars" number_of_elements="1" default_values="1" label="All Scalars">
        <BooleanDomain name="bool" />
        <Documentation>With point values, a cell needs all of its points to pass. If off, one will do.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="UseContinuousCellRange" command="SetUseContinuousCellRange" number_of_elements="1" default_values="0" label="Use Continuous Cell Range">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="AllScalars" value="0" />
        </Hints>
        <Documentation>With point values and AllScalars off, keep a cell if the span of its values meets the range between the two thresholds, whatever the method.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Invert" command="SetInvert" number_of_elements="1" default_values="0" label="Invert">
        <BooleanDomain name="bool" />
        <Documentation>Keep the cells that would be dropped, and drop the others.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SelectedComponent" command="SetSelectedComponent" number_of_elements="1" default_values="0" label="Selected Component">
        <NumberOfComponentsDomain name="components" enable_magnitude="1">
          <RequiredProperties>
            <Property name="Input" function="Input" />
            <Property name="Scalars" function="ArraySelection" />
          </RequiredProperties>
        </NumberOfComponentsDomain>
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="Scalars" number_of_components="1" index="4" inverse="1" />
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="ComponentMode" value="0" />
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>The component of a vector to test, from 0. The number of components means the magnitude.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="OutputMode" command="SetOutputMode" number_of_elements="1" default_values="0" label="Output Mode">
        <EnumerationDomain name="enum">
          <Entry text="Cells" value="0" />
          <Entry text="Mask" value="1" />
        </EnumerationDomain>
        <Documentation>Cells gives the kept cells as an unstructured grid. Mask gives the input with the cell array ThresholdMask, which is 1 where a cell is kept and costs a byte a cell.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComponentMode" command="SetComponentMode" number_of_elements="1" default_values="0" label="Component Mode" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Selected" value="0" />
          <Entry text="All" value="1" />
          <Entry text="Any" value="2" />
        </EnumerationDomain>
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="Scalars" number_of_components="1" index="4" inverse="1" />
        </Hints>
        <Documentation>Which components of a vector must pass.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Device" command="SetDevice" number_of_elements="1" default_values="0" label="Device" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="CPU" value="1" />
          <Entry text="CUDA" value="2" />
        </EnumerationDomain>
        <Documentation>Where the work is done. Auto is the CPU. CUDA needs an NVIDIA GPU, and Parablocks' extra 'cuda'.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Range">
        <Property name="ThresholdMethod" />
        <Property name="LowerThreshold" />
        <Property name="UpperThreshold" />
        <Property name="Invert" />
      </PropertyGroup>
      <PropertyGroup label="Values">
        <Property name="AllScalars" />
        <Property name="UseContinuousCellRange" />
        <Property name="SelectedComponent" />
        <Property name="ComponentMode" />
      </PropertyGroup>
      <PropertyGroup label="Output">
        <Property name="OutputMode" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="Device" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockEntropy" label="Block Entropy" class="parablocks.filters.parallel.BlockEntropy" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Measures how varied a field is: round each point, in each block, and over all." long_help="Measures how varied a field is: round each point, in each block, and over all.">Measures how varied a field is: round each point, in each block, and over all. Entropy is Shannon's, in bits. Scalars are binned by value and vectors by direction. NaN, infinities, vectors without a direction and missing values are not counted. On a mesh, each sample counts with its volume.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="1,2,3" />
        <Documentation>A grid, a mesh, a surface, a composite of them, or AMR.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Field" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Field">
        <ArrayListDomain name="array_list" attribute_type="Scalars">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array: a scalar, or a vector.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Bins" command="SetBins" number_of_elements="1" default_values="0" label="Bins">
        <IntRangeDomain name="range" min="0" />
        <Documentation>The number of bins. 0 means 64 for scalars, 60 for vectors in a plane and 360 in space.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Radius" command="SetRadius" number_of_elements="1" default_values="3" label="Radius">
        <IntRangeDomain name="range" min="0" />
        <Documentation>How many points the window reaches from its centre, each way. On a mesh, how many rings of neighbours.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>Geographic takes x and y for longitude and latitude in degrees, on a sphere. Auto does so if their units say it, and uses the scale of a map projection. Cartesian does neither.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Histogram">
        <Property name="Bins" />
        <Property name="Radius" />
      </PropertyGroup>
      <PropertyGroup label="Units">
        <Property name="Coordinates" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="Periodic" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <OutputPort name="Entropy" index="0" id="port0" />
      <OutputPort name="Blocks" index="1" id="port1" />
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockFTLE" label="Block FTLE" class="parablocks.filters.parallel.BlockFTLE" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Measures how fast neighbouring particles part: the finite-time Lyapunov exponent." long_help="Measures how fast neighbouring particles part: the finite-time Lyapunov exponent.">Measures how fast neighbouring particles part: the finite-time Lyapunov exponent. A particle starts at each point of an image, and only its end is kept. Ridges of the forward exponent repel the flow, and those of the backward one attract it. An input without time steps is a steady flow. It may also be a running simulation, or the flow maps of BlockLagrangian.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="2,3" optional="1" />
        <Documentation>Any grid, mesh or surface, AMR, or a composite of them.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Vectors" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Vectors">
        <ArrayListDomain name="array_list" attribute_type="Vectors">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array to follow, with 3 components, or 2 in a plane.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="StartTime" command="SetStartTime" number_of_elements="1" default_values="-1e+299" label="Start Time">
        <Documentation>When the particles set out. -inf is the data's first time, and inf its last.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="EndTime" command="SetEndTime" number_of_elements="1" default_values="1e+299" label="End Time">
        <Documentation>When they stop; by default at the data's last time. Before StartTime, they run backward.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="StartDate" command="SetStartDate" number_of_elements="1" default_values="" label="Start Date">
        <Documentation>StartTime as an ISO date in the data's calendar, such as 2020-01-31.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="Duration" command="SetDuration" number_of_elements="1" default_values="" label="Duration">
        <Documentation>How long they move, such as '10 days', in place of EndTime. If it is negative they run backward, by default from the data's last time.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="TimeStep" command="SetTimeStep" number_of_elements="1" default_values="0.0" label="Time Step">
        <Documentation>The duration of a step. 0 cuts the time between two of the data's steps into four or more, and shorter still for each particle that would cross more than a cell.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="SamplingDimensions" command="SetSamplingDimensions" number_of_elements="3" default_values="0 0 0" label="Sampling Dimensions">
        <IntRangeDomain name="range" min="0 0 0" />
        <Documentation>The number of points along each axis. 0 means as many as an image or a rectilinear grid has; on the grid of an ocean or weather model, one layer at the surface, as fine as the grid or finer; and 64 for any other input.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="KeepStoppedParticles" command="SetKeepStoppedParticles" number_of_elements="1" default_values="0" label="Keep Stopped Particles">
        <BooleanDomain name="bool" />
        <Documentation>Count a particle that leaves the data, or meets missing values, where it stopped. That makes false ridges; otherwise its exponent is NaN.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeSource" command="SetTimeSource" number_of_elements="1" default_values="0" label="Time Source" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Time Steps" value="1" />
          <Entry text="Simulation" value="2" />
        </EnumerationDomain>
        <Documentation>Time Steps fetches the input's steps itself. Simulation takes the one that the input has at each update, and goes on from the last. Auto is Simulation under Catalyst.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="EndDate" command="SetEndDate" number_of_elements="1" default_values="" label="End Date" panel_visibility="advanced">
        <Documentation>EndTime as an ISO date.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="IntegratorType" command="SetIntegratorType" number_of_elements="1" default_values="1" label="Integrator Type" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Runge-Kutta 2" value="0" />
          <Entry text="Runge-Kutta 4" value="1" />
        </EnumerationDomain>
        <Documentation>The method.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="SamplingBounds" command="SetSamplingBounds" number_of_elements="6" default_values="0.0 0.0 0.0 0.0 0.0 0.0" label="Sampling Bounds" panel_visibility="advanced">
        <Documentation>The lowest and highest x, y and z of the points. If all are 0, they cover the input.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="VelocityUnits" command="SetVelocityUnits" number_of_elements="1" default_values="" label="Velocity Units">
        <Documentation>The units of the vectors, such as 'cm/s', or one for each component, as in 'm/s, m/s, m/day upward'. Empty means those that the array states. With 'none', or if it states none, the numbers are traced as they are.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>Geographic takes x and y for longitude and latitude in degrees, on a sphere. Auto does so if their units say it, and uses the scale of a map projection. Cartesian does neither.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="TimeUnits" command="SetTimeUnits" number_of_elements="1" default_values="" label="Time Units" panel_visibility="advanced">
        <Documentation>The units of the input's times, such as 'hours' or 'days since 2020-01-01'. Empty means those that it states.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="SurfaceStreamlines" command="SetSurfaceStreamlines" number_of_elements="1" default_values="0" label="Surface Streamlines">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Keep the particles on the input's faces, such as the patches of a wall, and ignore its solids. An input that has only faces is always traced so.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="AllowInvertedCells" command="SetAllowInvertedCells" number_of_elements="1" default_values="1" label="Allow Inverted Cells" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace through a mesh even if some of its cells are inside out, as slivers often are.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SlopesOnFaces" command="SetSlopesOnFaces" number_of_elements="1" default_values="1" label="Slopes On Faces" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkUnstructuredGrid vtkPolyData" exclude="1" />
        </Hints>
        <Documentation>On a model's C grid, let the flow through each face change along that face. If this is off it is constant there, as in Parcels, which is less exact.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="LoadBalancing" command="SetLoadBalancing" number_of_elements="1" default_values="1" label="Load Balancing" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Off" value="0" />
          <Entry text="Auto" value="1" />
          <Entry text="Always" value="2" />
        </EnumerationDomain>
        <Documentation>Whether busy blocks move to idle ranks. Auto moves them when that gains more time than it takes. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeStepsInMemory" command="SetTimeStepsInMemory" number_of_elements="1" default_values="2" label="Time Steps In Memory" panel_visibility="advanced">
        <IntRangeDomain name="range" min="2" />
        <Documentation>How many of the data's steps make a time block. With more, ranks wait less for each other. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Units">
        <Property name="VelocityUnits" />
        <Property name="Coordinates" />
        <Property name="TimeUnits" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="SurfaceStreamlines" />
        <Property name="Periodic" />
        <Property name="AllowInvertedCells" />
        <Property name="SlopesOnFaces" />
      </PropertyGroup>
      <PropertyGroup label="Time">
        <Property name="StartTime" />
        <Property name="EndTime" />
        <Property name="StartDate" />
        <Property name="Duration" />
        <Property name="TimeSource" />
        <Property name="EndDate" />
      </PropertyGroup>
      <PropertyGroup label="Integration">
        <Property name="TimeStep" />
        <Property name="IntegratorType" />
      </PropertyGroup>
      <PropertyGroup label="Image">
        <Property name="SamplingDimensions" />
        <Property name="KeepStoppedParticles" />
        <Property name="SamplingBounds" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
        <Property name="LoadBalancing" />
        <Property name="TimeStepsInMemory" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockFeatureTracks" label="Block Feature Tracks" class="parablocks.filters.parallel.BlockFeatureTracks" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Follows the connected regions of a range of values through time, by their overlap." long_help="Follows the connected regions of a range of values through time, by their overlap.">Follows the connected regions of a range of values through time, by their overlap. The features of each step are those of BlockFeatures. Where they merge or split, the pair that has the most samples in common keeps the TrackId. Each time step is read once. The input may also be a running simulation.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="1" />
        <Documentation>A grid, a mesh, a surface or AMR with time steps, which keeps its cells.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Scalars" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Scalars">
        <ArrayListDomain name="array_list" attribute_type="Scalars">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="LowerThreshold" command="SetLowerThreshold" number_of_elements="1" default_values="-1e+299" label="Lower Threshold">
        <ArrayRangeDomain name="range" default_mode="mid">
          <RequiredProperties>
            <Property name="Input" function="Input" />
            <Property name="Scalars" function="ArraySelection" />
          </RequiredProperties>
        </ArrayRangeDomain>
        <Documentation>The lower end of the range.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="UpperThreshold" command="SetUpperThreshold" number_of_elements="1" default_values="1e+299" label="Upper Threshold">
        <ArrayRangeDomain name="range">
          <RequiredProperties>
            <Property name="Input" function="Input" />
            <Property name="Scalars" function="ArraySelection" />
          </RequiredProperties>
        </ArrayRangeDomain>
        <Hints>
          <NoDefault />
        </Hints>
        <Documentation>The upper end of the range.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Connectivity" command="SetConnectivity" number_of_elements="1" default_values="6" label="Connectivity">
        <EnumerationDomain name="enum">
          <Entry text="6" value="6" />
          <Entry text="18" value="18" />
          <Entry text="26" value="26" />
        </EnumerationDomain>
        <Documentation>Which samples are neighbours: 6 share a face, 18 an edge too, and 26 a corner too. The points of a mesh are neighbours along its edges, whatever this says.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="MinimumSize" command="SetMinimumSize" number_of_elements="1" default_values="1" label="Minimum Size">
        <IntRangeDomain name="range" min="0" />
        <Documentation>Features of fewer samples are dropped.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Grow" command="SetGrow" number_of_elements="1" default_values="0" label="Grow">
        <BooleanDomain name="bool" />
        <Documentation>Extend the features by watershed, until they fill all that they can reach.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeSource" command="SetTimeSource" number_of_elements="1" default_values="0" label="Time Source" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Time Steps" value="1" />
          <Entry text="Simulation" value="2" />
        </EnumerationDomain>
        <Documentation>Time Steps fetches the input's steps itself. Simulation takes the one that the input has at each update, and goes on from the last. Auto is Simulation under Catalyst.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>Geographic takes x and y for longitude and latitude in degrees, on a sphere. Auto does so if their units say it, and uses the scale of a map projection. Cartesian does neither.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Range">
        <Property name="LowerThreshold" />
        <Property name="UpperThreshold" />
      </PropertyGroup>
      <PropertyGroup label="Features">
        <Property name="Connectivity" />
        <Property name="MinimumSize" />
        <Property name="Grow" />
      </PropertyGroup>
      <PropertyGroup label="Units">
        <Property name="Coordinates" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="Periodic" />
      </PropertyGroup>
      <PropertyGroup label="Time">
        <Property name="TimeSource" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <OutputPort name="Tracks" index="0" id="port0" />
      <OutputPort name="Features" index="1" id="port1" />
      <OutputPort name="Events" index="2" id="port2" />
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockFeatures" label="Block Features" class="parablocks.filters.parallel.BlockFeatures" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Finds the connected regions in which a scalar lies in a range, and measures each." long_help="Finds the connected regions in which a scalar lies in a range, and measures each.">Finds the connected regions in which a scalar lies in a range, and measures each. They are numbered from 0 in the order of their first samples, and the rest has -1. Missing values belong to no feature. On longitudes and latitudes, sizes are in metres, and features join across the seam of a global grid.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="1" />
        <Documentation>A grid, a mesh, a surface, a composite of them, or AMR.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Scalars" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Scalars">
        <ArrayListDomain name="array_list" attribute_type="Scalars">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="LowerThreshold" command="SetLowerThreshold" number_of_elements="1" default_values="-1e+299" label="Lower Threshold">
        <ArrayRangeDomain name="range" default_mode="mid">
          <RequiredProperties>
            <Property name="Input" function="Input" />
            <Property name="Scalars" function="ArraySelection" />
          </RequiredProperties>
        </ArrayRangeDomain>
        <Documentation>The lower end of the range.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="UpperThreshold" command="SetUpperThreshold" number_of_elements="1" default_values="1e+299" label="Upper Threshold">
        <ArrayRangeDomain name="range" default_mode="max">
          <RequiredProperties>
            <Property name="Input" function="Input" />
            <Property name="Scalars" function="ArraySelection" />
          </RequiredProperties>
        </ArrayRangeDomain>
        <Documentation>The upper end of the range.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Connectivity" command="SetConnectivity" number_of_elements="1" default_values="6" label="Connectivity">
        <EnumerationDomain name="enum">
          <Entry text="6" value="6" />
          <Entry text="18" value="18" />
          <Entry text="26" value="26" />
        </EnumerationDomain>
        <Documentation>Which samples are neighbours: 6 share a face, 18 an edge too, and 26 a corner too. The points of a mesh are neighbours along its edges, whatever this says.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="MinimumSize" command="SetMinimumSize" number_of_elements="1" default_values="1" label="Minimum Size">
        <IntRangeDomain name="range" min="0" />
        <Documentation>Features of fewer samples are dropped.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Grow" command="SetGrow" number_of_elements="1" default_values="0" label="Grow">
        <BooleanDomain name="bool" />
        <Documentation>Extend the features by watershed, until they fill all that they can reach.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>Geographic takes x and y for longitude and latitude in degrees, on a sphere. Auto does so if their units say it, and uses the scale of a map projection. Cartesian does neither.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Range">
        <Property name="LowerThreshold" />
        <Property name="UpperThreshold" />
      </PropertyGroup>
      <PropertyGroup label="Features">
        <Property name="Connectivity" />
        <Property name="MinimumSize" />
        <Property name="Grow" />
      </PropertyGroup>
      <PropertyGroup label="Units">
        <Property name="Coordinates" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="Periodic" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <OutputPort name="Features" index="0" id="port0" />
      <OutputPort name="Table" index="1" id="port1" />
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockKMeans" label="Block KMeans" class="parablocks.filters.parallel.BlockKMeans" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Groups points or cells into K clusters by their values, their positions, or both." long_help="Groups points or cells into K clusters by their values, their positions, or both.">Groups points or cells into K clusters by their values, their positions, or both. A row with NaN or an infinity, or one that is blanked, has the label -1.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" optional="1" />
        <Documentation>Any dataset, or a composite of datasets.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Variables" command="AddVariables" clean_command="ClearVariables" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Variables">
        <ArrayListDomain name="array_list">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Hints>
          <NoDefault />
        </Hints>
        <Documentation>The arrays to cluster by, with all their components. With none and without UseCoordinates, the active scalars; or if there are none, the coordinates.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="UseCoordinates" command="SetUseCoordinates" number_of_elements="1" default_values="0" label="Use Coordinates">
        <BooleanDomain name="bool" />
        <Documentation>Also cluster by the points' positions, or the cells' centres.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Association" command="SetAssociation" number_of_elements="1" default_values="0" label="Association">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Points" value="1" />
          <Entry text="Cells" value="2" />
        </EnumerationDomain>
        <Documentation>What is clustered. Auto takes the points if they have all the arrays.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="K" command="SetK" number_of_elements="1" default_values="5" label="K">
        <IntRangeDomain name="range" min="1" />
        <Documentation>The number of clusters.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Standardize" command="SetStandardize" number_of_elements="1" default_values="0" label="Standardize">
        <BooleanDomain name="bool" />
        <Documentation>Scale each component to a deviation of 1 first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="MaxNumIterations" command="SetMaxNumIterations" number_of_elements="1" default_values="50" label="Max Num Iterations">
        <IntRangeDomain name="range" min="0" />
        <Documentation>The most of Lloyd's iterations.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Tolerance" command="SetTolerance" number_of_elements="1" default_values="0.01" label="Tolerance">
        <Documentation>It ends once no more than this share of the rows change their cluster.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Seed" command="SetSeed" number_of_elements="1" default_values="0" label="Seed" panel_visibility="advanced">
        <IntRangeDomain name="range" min="0" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="InitialCenters" value="null" />
        </Hints>
        <Documentation>Another seed gives other centres to start from.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="InitialCenters" command="AddInitialCenters" clean_command="ClearInitialCenters" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Initial Centers" panel_visibility="advanced">
        <Documentation>K centres to start from instead, one after another: the arrays' components in their order, and then x, y and z.</Documentation>
      </DoubleVectorProperty>
      <PropertyGroup label="Samples">
        <Property name="UseCoordinates" />
        <Property name="Association" />
        <Property name="Standardize" />
      </PropertyGroup>
      <PropertyGroup label="Clusters">
        <Property name="K" />
        <Property name="Seed" />
      </PropertyGroup>
      <PropertyGroup label="Iterations">
        <Property name="MaxNumIterations" />
        <Property name="Tolerance" />
      </PropertyGroup>
      <PropertyGroup label="Initial Centers">
        <Property name="InitialCenters" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <OutputPort name="Clusters" index="0" id="port0" />
      <OutputPort name="Centers" index="1" id="port1" />
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockLagrangian" label="Block Lagrangian" class="parablocks.filters.parallel.BlockLagrangian" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Records a flow as flow maps, which are far smaller than its time steps." long_help="Records a flow as flow maps, which are far smaller than its time steps.">Records a flow as flow maps, which are far smaller than its time steps. A particle starts at each point of an image and advances with each step of a simulation, or of a series. Every Interval steps their ends are written, and they start again. BlockPathlines and BlockFTLE take the saved maps as their input. The output is the latest map.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="2,3" optional="1" />
        <Documentation>Any grid, mesh or surface, AMR, or a composite of them.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Vectors" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Vectors">
        <ArrayListDomain name="array_list" attribute_type="Vectors">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array to follow, with 3 components, or 2 in a plane.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="SamplingDimensions" command="SetSamplingDimensions" number_of_elements="3" default_values="0 0 0" label="Sampling Dimensions">
        <IntRangeDomain name="range" min="0 0 0" />
        <Documentation>The number of points along each axis. 0 means as many as an image or a rectilinear grid has; on the grid of an ocean or weather model, one layer at the surface, as fine as the grid or finer; and 64 for any other input.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Interval" command="SetInterval" number_of_elements="1" default_values="10" label="Interval">
        <IntRangeDomain name="range" min="1" />
        <Documentation>The number of steps in a map.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Method" command="SetMethod" number_of_elements="1" default_values="0" label="Method">
        <EnumerationDomain name="enum">
          <Entry text="Exchange" value="0" />
          <Entry text="Communication Free" value="1" />
        </EnumerationDomain>
        <Documentation>Exchange hands particles from rank to rank, and gives the same maps on any number of them. Communication Free drops those that leave their rank, and ranks meet only to write.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="Directory" command="SetDirectory" number_of_elements="1" default_values="maps" label="Directory">
        <Documentation>The folder for the maps. If it is empty, none is written.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="CheckpointInterval" command="SetCheckpointInterval" number_of_elements="1" default_values="0" label="Checkpoint Interval">
        <IntRangeDomain name="range" min="0" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="Directory" value="" inverse="1" />
        </Hints>
        <Documentation>Every so many steps the particles are saved, for a simulation that restarts there. 0 means only when SaveCheckpoint or Finish is called.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeSource" command="SetTimeSource" number_of_elements="1" default_values="0" label="Time Source" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Time Steps" value="1" />
          <Entry text="Simulation" value="2" />
        </EnumerationDomain>
        <Documentation>Time Steps fetches the input's steps itself. Simulation takes the one that the input has at each update, and goes on from the last. Auto is Simulation under Catalyst.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="SamplingBounds" command="SetSamplingBounds" number_of_elements="6" default_values="0.0 0.0 0.0 0.0 0.0 0.0" label="Sampling Bounds" panel_visibility="advanced">
        <Documentation>The lowest and highest x, y and z of the points. If all are 0, they cover the input.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="VelocityUnits" command="SetVelocityUnits" number_of_elements="1" default_values="" label="Velocity Units">
        <Documentation>The units of the vectors, such as 'cm/s', or one for each component, as in 'm/s, m/s, m/day upward'. Empty means those that the array states. With 'none', or if it states none, the numbers are traced as they are.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>Geographic takes x and y for longitude and latitude in degrees, on a sphere. Auto does so if their units say it, and uses the scale of a map projection. Cartesian does neither.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="TimeUnits" command="SetTimeUnits" number_of_elements="1" default_values="" label="Time Units" panel_visibility="advanced">
        <Documentation>The units of the input's times, such as 'hours' or 'days since 2020-01-01'. Empty means those that it states.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="SurfaceStreamlines" command="SetSurfaceStreamlines" number_of_elements="1" default_values="0" label="Surface Streamlines">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Keep the particles on the input's faces, such as the patches of a wall, and ignore its solids. An input that has only faces is always traced so.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="AllowInvertedCells" command="SetAllowInvertedCells" number_of_elements="1" default_values="1" label="Allow Inverted Cells" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace through a mesh even if some of its cells are inside out, as slivers often are.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SlopesOnFaces" command="SetSlopesOnFaces" number_of_elements="1" default_values="1" label="Slopes On Faces" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkUnstructuredGrid vtkPolyData" exclude="1" />
        </Hints>
        <Documentation>On a model's C grid, let the flow through each face change along that face. If this is off it is constant there, as in Parcels, which is less exact.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Units">
        <Property name="VelocityUnits" />
        <Property name="Coordinates" />
        <Property name="TimeUnits" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="SurfaceStreamlines" />
        <Property name="Periodic" />
        <Property name="AllowInvertedCells" />
        <Property name="SlopesOnFaces" />
      </PropertyGroup>
      <PropertyGroup label="Image">
        <Property name="SamplingDimensions" />
        <Property name="SamplingBounds" />
      </PropertyGroup>
      <PropertyGroup label="Flow Maps">
        <Property name="Interval" />
        <Property name="Method" />
      </PropertyGroup>
      <PropertyGroup label="Files">
        <Property name="Directory" />
        <Property name="CheckpointInterval" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
      </PropertyGroup>
      <PropertyGroup label="Time">
        <Property name="TimeSource" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockMergeTree" label="Block Merge Tree" class="parablocks.filters.parallel.BlockMergeTree" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Finds how the regions below a rising level appear and join, or those above a falling one." long_help="Finds how the regions below a rising level appear and join, or those above a falling one.">Finds how the regions below a rising level appear and join, or those above a falling one. The tree is pruned by persistence, and is the same on any number of ranks. Each point gets the arc that it lies on, and its value in the field without the pruned extrema.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="1" />
        <Documentation>A grid, a mesh, a surface, lines, a composite of them, or AMR.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Scalars" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Scalars">
        <ArrayListDomain name="array_list" attribute_type="Scalars">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="TreeType" command="SetTreeType" number_of_elements="1" default_values="0" label="Tree Type">
        <EnumerationDomain name="enum">
          <Entry text="Join" value="0" />
          <Entry text="Split" value="1" />
        </EnumerationDomain>
        <Documentation>The leaves of a join tree are the minima, and those of a split tree the maxima.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="PersistenceThreshold" command="SetPersistenceThreshold" number_of_elements="1" default_values="0.01" label="Persistence Threshold">
        <DoubleRangeDomain name="range" min="0" max="1" resolution="1000">
          <RequiredProperties>
            <Property name="PersistenceRange" function="Range" />
          </RequiredProperties>
        </DoubleRangeDomain>
        <Hints>
          <NoDefault />
        </Hints>
        <Documentation>Branches whose ends' values differ by no more than this are pruned.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="PersistenceRange" is_internal="1" number_of_elements="2" default_values="0 1" information_only="1" />
      <IntVectorProperty name="ThresholdIsAbsolute" command="SetThresholdIsAbsolute" number_of_elements="1" default_values="0" label="Threshold Is Absolute">
        <BooleanDomain name="bool" />
        <Documentation>The threshold is in the array's units, not a share of its range.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="KeepPairs" command="SetKeepPairs" number_of_elements="1" default_values="2" label="Keep Pairs" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Off" value="0" />
          <Entry text="On" value="1" />
          <Entry text="Auto" value="2" />
        </EnumerationDomain>
        <Documentation>Keep the gradient and all pairs in memory, so that a new threshold is quick. Auto does so in the GUI and on pvserver. The result does not depend on it, and a command or a function, which runs once, gains nothing.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Simplification">
        <Property name="PersistenceThreshold" />
        <Property name="ThresholdIsAbsolute" />
        <Property name="KeepPairs" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="Periodic" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <OutputPort name="Nodes" index="0" id="port0" />
      <OutputPort name="Arcs" index="1" id="port1" />
      <OutputPort name="Segmentation" index="2" id="port2" />
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockMorseSmale" label="Block Morse Smale" class="parablocks.filters.parallel.BlockMorseSmale" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Finds a scalar field's critical points, the separatrices between them, and its segmentation." long_help="Finds a scalar field's critical points, the separatrices between them, and its segmentation.">Finds a scalar field's critical points, the separatrices between them, and its segmentation. The complex is simplified by persistence, and is the same on any number of ranks. Missing values are holes in the domain.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="1" />
        <Documentation>A grid, a mesh or a surface, or a composite of them.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Scalars" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Scalars">
        <ArrayListDomain name="array_list" attribute_type="Scalars">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="PersistenceThreshold" command="SetPersistenceThreshold" number_of_elements="1" default_values="0.01" label="Persistence Threshold">
        <DoubleRangeDomain name="range" min="0" max="1" resolution="1000">
          <RequiredProperties>
            <Property name="PersistenceRange" function="Range" />
          </RequiredProperties>
        </DoubleRangeDomain>
        <Hints>
          <NoDefault />
        </Hints>
        <Documentation>Pairs of critical points whose values differ by no more than this are cancelled.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="PersistenceRange" is_internal="1" number_of_elements="2" default_values="0 1" information_only="1" />
      <IntVectorProperty name="ThresholdIsAbsolute" command="SetThresholdIsAbsolute" number_of_elements="1" default_values="0" label="Threshold Is Absolute">
        <BooleanDomain name="bool" />
        <Documentation>The threshold is in the array's units, not a share of its range.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeCriticalPoints" command="SetComputeCriticalPoints" number_of_elements="1" default_values="1" label="Compute Critical Points">
        <BooleanDomain name="bool" />
        <Documentation>Output the minima, saddles and maxima.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeDescendingSeparatrices1" command="SetComputeDescendingSeparatrices1" number_of_elements="1" default_values="1" label="Compute Descending Separatrices 1">
        <BooleanDomain name="bool" />
        <Documentation>Output the lines from saddles to minima.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeAscendingSeparatrices1" command="SetComputeAscendingSeparatrices1" number_of_elements="1" default_values="1" label="Compute Ascending Separatrices 1">
        <BooleanDomain name="bool" />
        <Documentation>Output the lines from saddles to maxima.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeSaddleConnectors" command="SetComputeSaddleConnectors" number_of_elements="1" default_values="0" label="Compute Saddle Connectors">
        <BooleanDomain name="bool" />
        <Documentation>Output the lines between saddles, in 3D.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeDescendingSeparatrices2" command="SetComputeDescendingSeparatrices2" number_of_elements="1" default_values="0" label="Compute Descending Separatrices 2">
        <BooleanDomain name="bool" />
        <Documentation>Output the surfaces that descend from saddles, in 3D.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeAscendingSeparatrices2" command="SetComputeAscendingSeparatrices2" number_of_elements="1" default_values="0" label="Compute Ascending Separatrices 2">
        <BooleanDomain name="bool" />
        <Documentation>Output the surfaces that ascend from saddles, in 3D.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeDescendingSegmentation" command="SetComputeDescendingSegmentation" number_of_elements="1" default_values="1" label="Compute Descending Segmentation">
        <BooleanDomain name="bool" />
        <Documentation>Label each point with its minimum.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeAscendingSegmentation" command="SetComputeAscendingSegmentation" number_of_elements="1" default_values="1" label="Compute Ascending Segmentation">
        <BooleanDomain name="bool" />
        <Documentation>Label each point with its maximum.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeFinalSegmentation" command="SetComputeFinalSegmentation" number_of_elements="1" default_values="1" label="Compute Final Segmentation">
        <BooleanDomain name="bool" />
        <Documentation>Label each point with the two together.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputePersistencePairs" command="SetComputePersistencePairs" number_of_elements="1" default_values="1" label="Compute Persistence Pairs">
        <BooleanDomain name="bool" />
        <Documentation>Output the table of pairs above the threshold.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputePersistenceDiagram" command="SetComputePersistenceDiagram" number_of_elements="1" default_values="1" label="Compute Persistence Diagram">
        <BooleanDomain name="bool" />
        <Documentation>Output those pairs as a persistence diagram.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="KeepPairs" command="SetKeepPairs" number_of_elements="1" default_values="2" label="Keep Pairs" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Off" value="0" />
          <Entry text="On" value="1" />
          <Entry text="Auto" value="2" />
        </EnumerationDomain>
        <Documentation>Keep the gradient and all pairs in memory, so that a new threshold is quick. Auto does so in the GUI and on pvserver. The result does not depend on it, and a command or a function, which runs once, gains nothing.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="FullSeparatrices" command="SetFullSeparatrices" number_of_elements="1" default_values="0" label="Full Separatrices" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>Draw every line all the way to its extremum, however much memory that takes. Otherwise, if the lines have over 8 points for each of the input's, each ends where it joins one.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="MergeRadices" command="AddMergeRadices" clean_command="ClearMergeRadices" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Merge Radices" panel_visibility="advanced">
        <Documentation>How many blocks join in each round of the merge. If their product is less than ranks times BlocksPerRank, the merge is partial. With none, it is complete.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Simplification">
        <Property name="PersistenceThreshold" />
        <Property name="ThresholdIsAbsolute" />
        <Property name="KeepPairs" />
      </PropertyGroup>
      <PropertyGroup label="Critical Points">
        <Property name="ComputeCriticalPoints" />
        <Property name="ComputePersistencePairs" />
        <Property name="ComputePersistenceDiagram" />
      </PropertyGroup>
      <PropertyGroup label="Separatrices">
        <Property name="ComputeDescendingSeparatrices1" />
        <Property name="ComputeAscendingSeparatrices1" />
        <Property name="ComputeSaddleConnectors" />
        <Property name="ComputeDescendingSeparatrices2" />
        <Property name="ComputeAscendingSeparatrices2" />
        <Property name="FullSeparatrices" />
      </PropertyGroup>
      <PropertyGroup label="Segmentation">
        <Property name="ComputeDescendingSegmentation" />
        <Property name="ComputeAscendingSegmentation" />
        <Property name="ComputeFinalSegmentation" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="Periodic" />
      </PropertyGroup>
      <PropertyGroup label="Merge Radices">
        <Property name="MergeRadices" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <OutputPort name="Critical Points" index="0" id="port0" />
      <OutputPort name="1-Separatrices" index="1" id="port1" />
      <OutputPort name="2-Separatrices" index="2" id="port2" />
      <OutputPort name="Segmentation" index="3" id="port3" />
      <OutputPort name="Pairs" index="4" id="port4" />
      <OutputPort name="Persistence Diagram" index="5" id="port5" />
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockPathlines" label="Block Pathlines" class="parablocks.filters.parallel.BlockPathlines" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Follows particles through a vector field that changes with time." long_help="Follows particles through a vector field that changes with time.">Follows particles through a vector field that changes with time. Each time step is read once, and only a few are in memory. Between two the field changes linearly. The lines are the same on any number of ranks, and end where they meet missing data. The input may also be a running simulation, or the flow maps of BlockLagrangian.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="2,3" optional="1" />
        <Documentation>Any grid, mesh or surface, AMR, or a composite of them.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Vectors" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Vectors">
        <ArrayListDomain name="array_list" attribute_type="Vectors">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array to follow, with 3 components, or 2 in a plane.</Documentation>
      </StringVectorProperty>
      <InputProperty name="SeedSource" command="SetInputConnection" port_index="1" null_on_empty="1" label="Seed Source">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <Hints>
          <Optional />
        </Hints>
        <Documentation>Any dataset: a line starts at each of its points. Without one, SeedType makes the seeds.</Documentation>
      </InputProperty>
      <DoubleVectorProperty name="StartTime" command="SetStartTime" number_of_elements="1" default_values="-1e+299" label="Start Time">
        <Documentation>When the particles set out. -inf is the data's first time, and inf its last.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="EndTime" command="SetEndTime" number_of_elements="1" default_values="1e+299" label="End Time">
        <Documentation>When they stop; by default at the data's last time. Before StartTime, they run backward.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="StartDate" command="SetStartDate" number_of_elements="1" default_values="" label="Start Date">
        <Documentation>StartTime as an ISO date in the data's calendar, such as 2020-01-31.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="Duration" command="SetDuration" number_of_elements="1" default_values="" label="Duration">
        <Documentation>How long they move, such as '10 days', in place of EndTime. If it is negative they run backward, by default from the data's last time.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="TimeStep" command="SetTimeStep" number_of_elements="1" default_values="0.0" label="Time Step">
        <Documentation>The duration of a step. 0 cuts the time between two of the data's steps into four or more, and shorter still for each particle that would cross more than a cell.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="SeedType" command="SetSeedType" number_of_elements="1" default_values="0" label="Seed Type">
        <EnumerationDomain name="enum">
          <Entry text="Random" value="0" />
          <Entry text="Grid" value="1" />
          <Entry text="Line" value="2" />
          <Entry text="Entropy" value="3" />
          <Entry text="Sphere" value="4" />
        </EnumerationDomain>
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
        </Hints>
        <Documentation>How seeds are placed when there is no SeedSource: in the box between Point1 and Point2 at random, on a grid or where the directions' entropy is high; along the line between; or at random in the sphere round Center.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="NumberOfSeeds" command="SetNumberOfSeeds" number_of_elements="1" default_values="100" label="Number Of Seeds">
        <IntRangeDomain name="range" min="1" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="1" inverse="1" />
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>How many seeds are placed.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SeedCounts" command="SetSeedCounts" number_of_elements="3" default_values="5 5 5" label="Seed Counts">
        <IntRangeDomain name="range" min="1 1 1" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="1" />
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>How many seeds are placed along each axis.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Point1" command="SetPoint1" number_of_elements="3" default_values="0.0 0.0 0.0" label="Point 1">
        <Documentation>One corner of the seeds' box. If both are 0, the box is round all the data.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Point2" command="SetPoint2" number_of_elements="3" default_values="0.0 0.0 0.0" label="Point 2">
        <Documentation>The opposite corner of the seeds' box.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Center" command="SetCenter" number_of_elements="3" default_values="0.0 0.0 0.0" label="Center">
        <Documentation>The middle of the seeds' sphere. If it is 0 and so is Radius, the middle of the data.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Radius" command="SetRadius" number_of_elements="1" default_values="0.0" label="Radius">
        <Documentation>The radius of the seeds' sphere. 0 means a tenth of the data's longest side.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="ReleaseInterval" command="SetReleaseInterval" number_of_elements="1" default_values="0.0" label="Release Interval">
        <Documentation>The time between releases of the seeds. 0 means once; for streaklines, at every TimeStep, or 256 times if that is 0 too.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="OutputMode" command="SetOutputMode" number_of_elements="1" default_values="0" label="Output Mode">
        <EnumerationDomain name="enum">
          <Entry text="Pathlines" value="0" />
          <Entry text="Streaklines" value="1" />
        </EnumerationDomain>
        <Documentation>Pathlines gives each particle's path. Streaklines joins, for each seed, the places of its particles at EndTime.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeSource" command="SetTimeSource" number_of_elements="1" default_values="0" label="Time Source" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Time Steps" value="1" />
          <Entry text="Simulation" value="2" />
        </EnumerationDomain>
        <Documentation>Time Steps fetches the input's steps itself. Simulation takes the one that the input has at each update, and goes on from the last. Auto is Simulation under Catalyst.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="EndDate" command="SetEndDate" number_of_elements="1" default_values="" label="End Date" panel_visibility="advanced">
        <Documentation>EndTime as an ISO date.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="IntegratorType" command="SetIntegratorType" number_of_elements="1" default_values="1" label="Integrator Type" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Runge-Kutta 2" value="0" />
          <Entry text="Runge-Kutta 4" value="1" />
        </EnumerationDomain>
        <Documentation>The method.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="RandomSeed" command="SetRandomSeed" number_of_elements="1" default_values="0" label="Random Seed" panel_visibility="advanced">
        <IntRangeDomain name="range" min="0" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" values="1 2" inverse="1" />
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>Another number gives other random seeds.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="OutputPointsPrecision" command="SetOutputPointsPrecision" number_of_elements="1" default_values="2" label="Output Points Precision" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Single" value="0" />
          <Entry text="Double" value="1" />
          <Entry text="Default" value="2" />
        </EnumerationDomain>
        <Documentation>The type of the lines' points; the arithmetic is always double. Default is double if the vectors are, or if the data lies too far from the origin for single.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="VelocityUnits" command="SetVelocityUnits" number_of_elements="1" default_values="" label="Velocity Units">
        <Documentation>The units of the vectors, such as 'cm/s', or one for each component, as in 'm/s, m/s, m/day upward'. Empty means those that the array states. With 'none', or if it states none, the numbers are traced as they are.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>Geographic takes x and y for longitude and latitude in degrees, on a sphere. Auto does so if their units say it, and uses the scale of a map projection. Cartesian does neither.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="TimeUnits" command="SetTimeUnits" number_of_elements="1" default_values="" label="Time Units" panel_visibility="advanced">
        <Documentation>The units of the input's times, such as 'hours' or 'days since 2020-01-01'. Empty means those that it states.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="SurfaceStreamlines" command="SetSurfaceStreamlines" number_of_elements="1" default_values="0" label="Surface Streamlines">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Keep the particles on the input's faces, such as the patches of a wall, and ignore its solids. An input that has only faces is always traced so.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="AllowInvertedCells" command="SetAllowInvertedCells" number_of_elements="1" default_values="1" label="Allow Inverted Cells" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace through a mesh even if some of its cells are inside out, as slivers often are.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SlopesOnFaces" command="SetSlopesOnFaces" number_of_elements="1" default_values="1" label="Slopes On Faces" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkUnstructuredGrid vtkPolyData" exclude="1" />
        </Hints>
        <Documentation>On a model's C grid, let the flow through each face change along that face. If this is off it is constant there, as in Parcels, which is less exact.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="LoadBalancing" command="SetLoadBalancing" number_of_elements="1" default_values="1" label="Load Balancing" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Off" value="0" />
          <Entry text="Auto" value="1" />
          <Entry text="Always" value="2" />
        </EnumerationDomain>
        <Documentation>Whether busy blocks move to idle ranks. Auto moves them when that gains more time than it takes. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeStepsInMemory" command="SetTimeStepsInMemory" number_of_elements="1" default_values="2" label="Time Steps In Memory" panel_visibility="advanced">
        <IntRangeDomain name="range" min="2" />
        <Documentation>How many of the data's steps make a time block. With more, ranks wait less for each other. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="HasBoxWidget" is_internal="1" number_of_elements="1" default_values="0" />
      <IntVectorProperty name="BoxIsRelative" is_internal="1" number_of_elements="1" default_values="0" />
      <DoubleVectorProperty name="BoxReference" is_internal="1" number_of_elements="6" default_values="0 1 0 1 0 1" />
      <DoubleVectorProperty name="BoxPosition" is_internal="1" number_of_elements="3" default_values="0 0 0" label="Position" />
      <DoubleVectorProperty name="BoxLength" is_internal="1" number_of_elements="3" default_values="1 1 1" label="Length" />
      <PropertyGroup label="Line" panel_widget="InteractiveLine">
        <Property name="Point1" function="Point1WorldPosition" />
        <Property name="Point2" function="Point2WorldPosition" />
        <Property name="Input" function="Input" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <Expression type="and">
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="4" inverse="1" />
                <Expression type="or">
                  <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="2" />
                  <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="HasBoxWidget" value="0" />
                </Expression>
              </Expression>
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
      </PropertyGroup>
      <PropertyGroup label="Box" panel_widget="InteractiveBox">
        <Property name="BoxPosition" function="Position" />
        <Property name="BoxLength" function="Scale" />
        <Property name="Point2" function="Place" />
        <Property name="BoxIsRelative" function="UseReferenceBounds" />
        <Property name="BoxReference" function="ReferenceBounds" />
        <Property name="Input" function="Input" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <Expression type="and">
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" values="2 4" inverse="1" />
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="HasBoxWidget" value="1" />
              </Expression>
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
      </PropertyGroup>
      <PropertyGroup label="Sphere" panel_widget="InteractiveSphere">
        <Property name="Center" function="Center" />
        <Property name="Radius" function="Radius" />
        <Property name="Input" function="Input" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="4" />
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
      </PropertyGroup>
      <PropertyGroup panel_visibility="never">
        <Property name="Input" />
      </PropertyGroup>
      <PropertyGroup label="Units">
        <Property name="VelocityUnits" />
        <Property name="Coordinates" />
        <Property name="TimeUnits" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="SurfaceStreamlines" />
        <Property name="Periodic" />
        <Property name="AllowInvertedCells" />
        <Property name="SlopesOnFaces" />
      </PropertyGroup>
      <PropertyGroup label="Time">
        <Property name="StartTime" />
        <Property name="EndTime" />
        <Property name="StartDate" />
        <Property name="Duration" />
        <Property name="TimeSource" />
        <Property name="EndDate" />
      </PropertyGroup>
      <PropertyGroup label="Integration">
        <Property name="TimeStep" />
        <Property name="IntegratorType" />
      </PropertyGroup>
      <PropertyGroup label="Seeds">
        <Property name="SeedType" />
        <Property name="NumberOfSeeds" />
        <Property name="SeedCounts" />
        <Property name="RandomSeed" />
      </PropertyGroup>
      <PropertyGroup label="Release">
        <Property name="ReleaseInterval" />
        <Property name="OutputMode" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
        <Property name="LoadBalancing" />
        <Property name="TimeStepsInMemory" />
      </PropertyGroup>
      <PropertyGroup label="Output">
        <Property name="OutputPointsPrecision" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockPerformance" label="Block Performance" class="parablocks.filters.parallel.BlockPerformance" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Shows where each rank's time has gone, on that rank's own part of the data." long_help="Shows where each rank's time has gone, on that rank's own part of the data.">Shows where each rank's time has gone, on that rank's own part of the data. The timers are those of parablocks.perf, which the filters use and a simulation can. Each becomes a cell array, and a column of a table with a row for each rank.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <Documentation>Any dataset, or a composite of datasets.</Documentation>
      </InputProperty>
      <IntVectorProperty name="Scope" command="SetScope" number_of_elements="1" default_values="0" label="Scope">
        <EnumerationDomain name="enum">
          <Entry text="All" value="0" />
          <Entry text="Simulation" value="1" />
          <Entry text="Analysis" value="2" />
        </EnumerationDomain>
        <Documentation>Whose time is shown. Analysis is that in filters and Catalyst, and Simulation the rest.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Span" command="SetSpan" number_of_elements="1" default_values="0" label="Span">
        <EnumerationDomain name="enum">
          <Entry text="Whole Run" value="0" />
          <Entry text="Since Last Update" value="1" />
        </EnumerationDomain>
        <Documentation>All time so far, or that since this filter last ran.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Measure" command="SetMeasure" number_of_elements="1" default_values="0" label="Measure">
        <EnumerationDomain name="enum">
          <Entry text="Exclusive" value="0" />
          <Entry text="Inclusive" value="1" />
        </EnumerationDomain>
        <Documentation>A timer's seconds without or with those of the timers inside it.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="Timers" command="AddTimers" clean_command="ClearTimers" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Timers">
        <Documentation>The timers that become arrays. If none is named, the largest do.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="NumberOfTimers" command="SetNumberOfTimers" number_of_elements="1" default_values="5" label="Number Of Timers">
        <IntRangeDomain name="range" min="0" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="Timers" value="null" />
        </Hints>
        <Documentation>How many of the largest timers become arrays.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="ProfileFile" command="SetProfileFile" number_of_elements="1" default_values="" label="Profile File">
        <Documentation>If it is set, the profile and the trace are saved to this JSON file.</Documentation>
      </StringVectorProperty>
      <PropertyGroup label="Profile">
        <Property name="Scope" />
        <Property name="Span" />
        <Property name="Measure" />
        <Property name="ProfileFile" />
      </PropertyGroup>
      <PropertyGroup label="Timers">
        <Property name="Timers" />
        <Property name="NumberOfTimers" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <OutputPort name="Domain" index="0" id="port0" />
      <OutputPort name="Ranks" index="1" id="port1" />
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockStreamlines" label="Block Streamlines" class="parablocks.filters.parallel.BlockStreamlines" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Traces streamlines through a vector field that is split over ranks." long_help="Traces streamlines through a vector field that is split over ranks.">Traces streamlines through a vector field that is split over ranks. Each seed gives one whole polyline for each direction, and the lines are the same on any number of ranks. A line ends where it meets NaN or a blanked cell.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="2,3" optional="1" />
        <Documentation>Any grid, mesh or surface, AMR, or a composite of them.</Documentation>
      </InputProperty>
      <StringVectorProperty name="Vectors" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2" label="Vectors">
        <ArrayListDomain name="array_list" attribute_type="Vectors">
          <RequiredProperties>
            <Property name="Input" function="Input" />
          </RequiredProperties>
        </ArrayListDomain>
        <Documentation>The point or cell array to follow, with 3 components, or 2 in a plane.</Documentation>
      </StringVectorProperty>
      <InputProperty name="SeedSource" command="SetInputConnection" port_index="1" null_on_empty="1" label="Seed Source">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <Hints>
          <Optional />
        </Hints>
        <Documentation>Any dataset: a line starts at each of its points. Without one, SeedType makes the seeds.</Documentation>
      </InputProperty>
      <IntVectorProperty name="SeedType" command="SetSeedType" number_of_elements="1" default_values="0" label="Seed Type">
        <EnumerationDomain name="enum">
          <Entry text="Random" value="0" />
          <Entry text="Grid" value="1" />
          <Entry text="Line" value="2" />
          <Entry text="Entropy" value="3" />
          <Entry text="Sphere" value="4" />
        </EnumerationDomain>
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
        </Hints>
        <Documentation>How seeds are placed when there is no SeedSource: in the box between Point1 and Point2 at random, on a grid or where the directions' entropy is high; along the line between; or at random in the sphere round Center.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="NumberOfSeeds" command="SetNumberOfSeeds" number_of_elements="1" default_values="100" label="Number Of Seeds">
        <IntRangeDomain name="range" min="1" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="1" inverse="1" />
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>How many seeds are placed.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SeedCounts" command="SetSeedCounts" number_of_elements="3" default_values="5 5 5" label="Seed Counts">
        <IntRangeDomain name="range" min="1 1 1" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="1" />
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>How many seeds are placed along each axis.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Point1" command="SetPoint1" number_of_elements="3" default_values="0.0 0.0 0.0" label="Point 1">
        <Documentation>One corner of the seeds' box. If both are 0, the box is round all the data.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Point2" command="SetPoint2" number_of_elements="3" default_values="0.0 0.0 0.0" label="Point 2">
        <Documentation>The opposite corner of the seeds' box.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Center" command="SetCenter" number_of_elements="3" default_values="0.0 0.0 0.0" label="Center">
        <Documentation>The middle of the seeds' sphere. If it is 0 and so is Radius, the middle of the data.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Radius" command="SetRadius" number_of_elements="1" default_values="0.0" label="Radius">
        <Documentation>The radius of the seeds' sphere. 0 means a tenth of the data's longest side.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="IntegrationDirection" command="SetIntegrationDirection" number_of_elements="1" default_values="2" label="Integration Direction">
        <EnumerationDomain name="enum">
          <Entry text="FORWARD" value="0" />
          <Entry text="BACKWARD" value="1" />
          <Entry text="BOTH" value="2" />
        </EnumerationDomain>
        <Documentation>Whether lines run with the flow, against it, or one each way.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="IntegratorType" command="SetIntegratorType" number_of_elements="1" default_values="2" label="Integrator Type">
        <EnumerationDomain name="enum">
          <Entry text="Runge-Kutta 2" value="0" />
          <Entry text="Runge-Kutta 4" value="1" />
          <Entry text="Runge-Kutta 4-5" value="2" />
        </EnumerationDomain>
        <Documentation>The method. Runge-Kutta 4-5 adapts its step.</Documentation>
      </IntVectorProperty>
      <SubProxy command="AddAliasRelay">
        <SourceProxy name="Relay" class="parablocks.bridge.pipeline.aliases.AliasRelay" si_class="vtkSIPythonSourceProxy">
          <DoubleVectorProperty name="InitialIntegrationStep" command="SetInitialIntegrationStep" number_of_elements="1" default_values="0.0" label="Initial Step Length">
            <Documentation>The length of a step; for Runge-Kutta 4-5, of the first. 0 means 0.2, and less across thin cells, so that none is jumped.</Documentation>
          </DoubleVectorProperty>
          <DoubleVectorProperty name="MinimumIntegrationStep" command="SetMinimumIntegrationStep" number_of_elements="1" default_values="0.0" label="Minimum Step Length" panel_visibility="advanced">
            <Hints>
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="IntegratorType" value="2" />
            </Hints>
            <Documentation>The shortest adaptive step. 0 means 0.01, and less across thin cells.</Documentation>
          </DoubleVectorProperty>
          <DoubleVectorProperty name="MaximumIntegrationStep" command="SetMaximumIntegrationStep" number_of_elements="1" default_values="0.0" label="Maximum Step Length" panel_visibility="advanced">
            <Hints>
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="IntegratorType" value="2" />
            </Hints>
            <Documentation>The longest adaptive step. 0 means 0.5, and less across thin cells.</Documentation>
          </DoubleVectorProperty>
        </SourceProxy>
        <ExposedProperties>
          <Property name="InitialIntegrationStep" />
          <Property name="InitialIntegrationStep" exposed_name="InitialStepLength" />
          <Property name="MinimumIntegrationStep" />
          <Property name="MinimumIntegrationStep" exposed_name="MinimumStepLength" />
          <Property name="MaximumIntegrationStep" />
          <Property name="MaximumIntegrationStep" exposed_name="MaximumStepLength" />
        </ExposedProperties>
      </SubProxy>
      <Hints>
        <Property name="InitialStepLength" show="0" />
        <Property name="MinimumStepLength" show="0" />
        <Property name="MaximumStepLength" show="0" />
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <IntVectorProperty name="MaximumSteps" command="SetMaximumSteps" number_of_elements="1" default_values="2000" label="Maximum Steps">
        <IntRangeDomain name="range" min="1" />
        <Documentation>A line ends after this many steps.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="MaximumStreamlineLength" command="SetMaximumStreamlineLength" number_of_elements="1" default_values="0.0" label="Maximum Streamline Length">
        <Documentation>A line ends at this length. 0 sets no limit.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="MaximumTime" command="SetMaximumTime" number_of_elements="1" default_values="0.0" label="Maximum Time">
        <Documentation>A line ends at this IntegrationTime. 0 sets no limit.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="ComputeVorticity" command="SetComputeVorticity" number_of_elements="1" default_values="0" label="Compute Vorticity">
        <BooleanDomain name="bool" />
        <Documentation>Add the point arrays Vorticity, Rotation, AngularVelocity and Normals, by which a ribbon shows how the flow turns about a line.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="RandomSeed" command="SetRandomSeed" number_of_elements="1" default_values="0" label="Random Seed" panel_visibility="advanced">
        <IntRangeDomain name="range" min="0" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" values="1 2" inverse="1" />
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>Another number gives other random seeds.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="OutputPointsPrecision" command="SetOutputPointsPrecision" number_of_elements="1" default_values="2" label="Output Points Precision" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Single" value="0" />
          <Entry text="Double" value="1" />
          <Entry text="Default" value="2" />
        </EnumerationDomain>
        <Documentation>The type of the lines' points; the arithmetic is always double. Default is double if the vectors are, or if the data lies too far from the origin for single.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="IntegrationStepUnit" command="SetIntegrationStepUnit" number_of_elements="1" default_values="2" label="Integration Step Unit" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Length" value="1" />
          <Entry text="Cell Length" value="2" />
        </EnumerationDomain>
        <Documentation>What steps are measured in: the data's own units, or diagonals of the current cell.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="MaximumError" command="SetMaximumError" number_of_elements="1" default_values="0.0" label="Maximum Error" panel_visibility="advanced">
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="IntegratorType" value="2" />
        </Hints>
        <Documentation>The error that an adaptive step may make, as a length. 0 means a millionth of the cell along each of its axes.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="TerminalSpeed" command="SetTerminalSpeed" number_of_elements="1" default_values="1e-12" label="Terminal Speed" panel_visibility="advanced">
        <Documentation>A line ends where the flow is no faster than this. The default is less in proportion on cells below 0.001.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="RotationScale" command="SetRotationScale" number_of_elements="1" default_values="1.0" label="Rotation Scale" panel_visibility="advanced">
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="ComputeVorticity" value="1" />
        </Hints>
        <Documentation>A factor of AngularVelocity and Rotation, and so of a ribbon's twist.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="VelocityUnits" command="SetVelocityUnits" number_of_elements="1" default_values="" label="Velocity Units">
        <Documentation>The units of the vectors, such as 'cm/s', or one for each component, as in 'm/s, m/s, m/day upward'. Empty means those that the array states. With 'none', or if it states none, the numbers are traced as they are.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>Geographic takes x and y for longitude and latitude in degrees, on a sphere. Auto does so if their units say it, and uses the scale of a map projection. Cartesian does neither.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="TimeUnits" command="SetTimeUnits" number_of_elements="1" default_values="" label="Time Units" panel_visibility="advanced">
        <Documentation>The units of the input's times, such as 'hours' or 'days since 2020-01-01'. Empty means those that it states.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="SurfaceStreamlines" command="SetSurfaceStreamlines" number_of_elements="1" default_values="0" label="Surface Streamlines">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Keep the particles on the input's faces, such as the patches of a wall, and ignore its solids. An input that has only faces is always traced so.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="AllowInvertedCells" command="SetAllowInvertedCells" number_of_elements="1" default_values="1" label="Allow Inverted Cells" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace through a mesh even if some of its cells are inside out, as slivers often are.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SlopesOnFaces" command="SetSlopesOnFaces" number_of_elements="1" default_values="1" label="Slopes On Faces" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkUnstructuredGrid vtkPolyData" exclude="1" />
        </Hints>
        <Documentation>On a model's C grid, let the flow through each face change along that face. If this is off it is constant there, as in Parcels, which is less exact.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="LoadBalancing" command="SetLoadBalancing" number_of_elements="1" default_values="1" label="Load Balancing" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Off" value="0" />
          <Entry text="Auto" value="1" />
          <Entry text="Always" value="2" />
        </EnumerationDomain>
        <Documentation>Whether busy blocks move to idle ranks. Auto moves them when that gains more time than it takes. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Device" command="SetDevice" number_of_elements="1" default_values="0" label="Device" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="CPU" value="1" />
          <Entry text="CUDA" value="2" />
        </EnumerationDomain>
        <Documentation>Where particles are moved through an image or a rectilinear grid. Auto is the CPU. CUDA needs an NVIDIA GPU, and Parablocks' extra 'cuda'.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="HasBoxWidget" is_internal="1" number_of_elements="1" default_values="0" />
      <IntVectorProperty name="BoxIsRelative" is_internal="1" number_of_elements="1" default_values="0" />
      <DoubleVectorProperty name="BoxReference" is_internal="1" number_of_elements="6" default_values="0 1 0 1 0 1" />
      <DoubleVectorProperty name="BoxPosition" is_internal="1" number_of_elements="3" default_values="0 0 0" label="Position" />
      <DoubleVectorProperty name="BoxLength" is_internal="1" number_of_elements="3" default_values="1 1 1" label="Length" />
      <PropertyGroup label="Line" panel_widget="InteractiveLine">
        <Property name="Point1" function="Point1WorldPosition" />
        <Property name="Point2" function="Point2WorldPosition" />
        <Property name="Input" function="Input" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <Expression type="and">
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="4" inverse="1" />
                <Expression type="or">
                  <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="2" />
                  <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="HasBoxWidget" value="0" />
                </Expression>
              </Expression>
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
      </PropertyGroup>
      <PropertyGroup label="Box" panel_widget="InteractiveBox">
        <Property name="BoxPosition" function="Position" />
        <Property name="BoxLength" function="Scale" />
        <Property name="Point2" function="Place" />
        <Property name="BoxIsRelative" function="UseReferenceBounds" />
        <Property name="BoxReference" function="ReferenceBounds" />
        <Property name="Input" function="Input" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <Expression type="and">
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" values="2 4" inverse="1" />
                <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="HasBoxWidget" value="1" />
              </Expression>
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
      </PropertyGroup>
      <PropertyGroup label="Sphere" panel_widget="InteractiveSphere">
        <Property name="Center" function="Center" />
        <Property name="Radius" function="Radius" />
        <Property name="Input" function="Input" />
        <Hints>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="and">
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedSource" value="null" />
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="SeedType" value="4" />
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
      </PropertyGroup>
      <PropertyGroup panel_visibility="never">
        <Property name="Input" />
      </PropertyGroup>
      <PropertyGroup label="Units">
        <Property name="VelocityUnits" />
        <Property name="Coordinates" />
        <Property name="TimeUnits" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="SurfaceStreamlines" />
        <Property name="Periodic" />
        <Property name="AllowInvertedCells" />
        <Property name="SlopesOnFaces" />
      </PropertyGroup>
      <PropertyGroup label="Seeds">
        <Property name="SeedType" />
        <Property name="NumberOfSeeds" />
        <Property name="SeedCounts" />
        <Property name="RandomSeed" />
      </PropertyGroup>
      <PropertyGroup label="Integration">
        <Property name="IntegrationDirection" />
        <Property name="IntegratorType" />
        <Property name="InitialIntegrationStep" />
        <Property name="IntegrationStepUnit" />
        <Property name="MinimumIntegrationStep" />
        <Property name="MaximumIntegrationStep" />
        <Property name="MaximumError" />
      </PropertyGroup>
      <PropertyGroup label="Termination">
        <Property name="MaximumSteps" />
        <Property name="MaximumStreamlineLength" />
        <Property name="MaximumTime" />
        <Property name="TerminalSpeed" />
      </PropertyGroup>
      <PropertyGroup label="Output">
        <Property name="ComputeVorticity" />
        <Property name="OutputPointsPrecision" />
        <Property name="RotationScale" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
        <Property name="LoadBalancing" />
        <Property name="Device" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <SourceProxy name="BlockVoronoi" label="Block Voronoi" class="parablocks.filters.parallel.BlockVoronoi" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Gives each point the polyhedron of the places that are nearer to it than to any other." long_help="Gives each point the polyhedron of the places that are nearer to it than to any other.">Gives each point the polyhedron of the places that are nearer to it than to any other. The cells fill a box, and have their volumes, the density, and the points' arrays. Points in one place share a cell.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <Documentation>Any dataset, or a composite of datasets. Only its points are used.</Documentation>
      </InputProperty>
      <DoubleVectorProperty name="Bounds" command="SetBounds" number_of_elements="6" default_values="0.0 0.0 0.0 0.0 0.0 0.0" label="Bounds">
        <Documentation>The box: the least and the greatest x, y and z. Where the two are equal, the points' own. A periodic axis needs them.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="MinimumVolume" command="SetMinimumVolume" number_of_elements="1" default_values="0.0" label="Minimum Volume">
        <Documentation>Smaller cells are left out. The large ones are the voids.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes wrap round: the point after the last is the first.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <PropertyGroup label="Box">
        <Property name="Bounds" />
      </PropertyGroup>
      <PropertyGroup label="Output">
        <Property name="MinimumVolume" />
      </PropertyGroup>
      <PropertyGroup label="Parallel">
        <Property name="BlocksPerRank" />
      </PropertyGroup>
      <PropertyGroup label="Cells">
        <Property name="Periodic" />
      </PropertyGroup>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <Hints>
        <ShowInMenu category="Parablocks" />
        <Visibility replace_input="2" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
  </ProxyGroup>
  <ProxyGroup name="writers">
    <SourceProxy name="BlockFileWriter" label="Block File Writer" class="parablocks.io.BlockFileWriter" si_class="vtkSIPythonSourceProxy">
      <Documentation short_help="Writes a dataset, a table or a composite of them to one block file, from all ranks at once." long_help="Writes a dataset, a table or a composite of them to one block file, from all ranks at once.">Writes a dataset, a table or a composite of them to one block file, from all ranks at once. An older file of that name stays whole until the new one is, and the files of several time steps replace the older ones together. A file that the pipeline reads is refused.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
          <DataType value="vtkTable" />
          <DataType value="vtkCompositeDataSet" />
        </DataTypeDomain>
        <Documentation>What is to be written.</Documentation>
      </InputProperty>
      <StringVectorProperty name="FileName" command="SetFileName" number_of_elements="1" default_values="" panel_visibility="never" label="File Name">
        <FileListDomain name="files" />
        <Documentation>The file, which should end in .pblk.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="WriteTimeSteps" command="SetWriteTimeSteps" number_of_elements="1" default_values="0" label="Write Time Steps">
        <BooleanDomain name="bool" />
        <Documentation>Write every time step, as NAME_0.pblk, NAME_1.pblk and so on.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="LastError" command="GetLastError" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastWarning" command="GetLastWarning" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastReport" command="GetLastReport" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <StringVectorProperty name="LastArray" command="GetLastArray" information_only="1" number_of_elements="1" panel_visibility="never">
        <SimpleStringInformationHelper />
      </StringVectorProperty>
      <Hints>
        <WriterFactory extensions="pblk" file_description="Block files (Parablocks)" />
      </Hints>
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
  </ProxyGroup>
  <ProxyGroup name="misc">
    <SourceProxy name="RadixKHook" class="parablocks.render.hook.RadixKHook" si_class="vtkSIPythonSourceProxy">
      <IntVectorProperty name="Radices" command="AddRadices" clean_command="ClearRadices" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" />
      <ProxyProperty name="View" command="SetView" null_on_empty="1" />
      <SubProxy>
        <Proxy name="Loader" proxygroup="misc" proxyname="ParablocksLoader" />
      </SubProxy>
    </SourceProxy>
    <Proxy name="ParablocksLoader" processes="client|dataserver" class="vtkPythonAnimationCue">
      <StringVectorProperty name="Script" command="SetScript" number_of_elements="1" default_values="import paraview.modules.vtkRemotingAnimation; start_cue = tick = end_cue = lambda cue: None; exec('&quot;&quot;&quot;Makes Parablocks importable in ParaView\'s Python, or says once why it cannot be.\n\nThe plugin\'s XML holds the text of this file, and ParaView runs it before it makes any of our\nfilters. So it must do without the package, which may be gone, and must run on Python 3.9.\n&quot;&quot;&quot;\n\nfrom __future__ import annotations\n\nimport importlib\nimport importlib.util\nimport json\nimport os\nimport shlex\nimport signal\nimport site\nimport sys\nimport time\nimport zlib\nfrom pathlib import Path\nfrom types import ModuleType\nfrom typing import NamedTuple, NoReturn\n\nVARIABLE = &quot;PARABLOCKS_INSTALLATION&quot;  # by which the launcher names its installation\nPYTHON = f&quot;{sys.version_info.major}.{sys.version_info.minor}&quot;\nOLDEST_PYTHON = 3, 10\nTOO_OLD = &quot;This ParaView has Python {}, and 3.10 or later is needed. Use a newer ParaView.&quot;\n\n_HAS_RUN = &quot;parablocks_loader&quot;  # a name in sys.modules, since this file runs anew for each filter\n_MODULES_OF_PROXIES = &quot;bridge.pipeline.aliases&quot;, &quot;filters&quot;, &quot;filters.parallel&quot;, &quot;io&quot;, &quot;render.hook&quot;\n_SECONDS_FOR_RANK_0 = 10\n_MESSAGE_TAG = 28731  # which VTK and ParaView do not use\n\n\nclass Installation(NamedTuple):\n    &quot;&quot;&quot;Where Parablocks is. The package is pure Python, but its libraries suit one Python only.&quot;&quot;&quot;\n\n    package: str  # the folder of the package\n    python: str  # the version, such as &quot;3.11&quot;, that `libraries` are for\n    libraries: list[str]  # folders, with Numba and the rest\n    matching: str  # the folder in which `parablocks setup` keeps libraries for other Pythons\n    command: list[str]  # what starts `parablocks`; empty in a checkout that is not installed\n\n\nclass LoadError(Exception):\n    &quot;&quot;&quot;Why ParaView cannot run Parablocks, and the remedy.&quot;&quot;&quot;\n\n\ndef load(written: str = &quot;&quot;, digest: str = &quot;&quot;) -&gt; None:\n    &quot;&quot;&quot;Import Parablocks into one of ParaView\'s programs. Only the first call does anything.\n\n    Args:\n        written: The ``Installation`` that has written this plugin, in JSON.\n        digest: That of the ``plugin.xml`` from which it was written.\n    &quot;&quot;&quot;\n    if _HAS_RUN in sys.modules:\n        return\n    installation = from_json(written or os.environ.get(VARIABLE)) or _beside_plugin()\n    is_client = _is_client_of_server()  # then the server runs the filters, and does the talking\n    problem = &quot;&quot;\n    try:\n        _start(installation, &quot;&quot; if is_client else digest)\n    except LoadError as error:\n        if is_client:\n            return\n        problem = str(error)\n    sys.modules[_HAS_RUN] = ModuleType(_HAS_RUN)\n    if problem := _agreed_among_servers(problem):\n        _refuse(problem)\n\n\ndef from_json(text: str | None) -&gt; Installation | None:\n    return Installation(**json.loads(text)) if text else None\n\n\ndef data_folder() -&gt; Path:\n    &quot;&quot;&quot;Where the commands keep the plugin and the libraries for ParaView\'s Python.&quot;&quot;&quot;\n    home = os.environ.get(&quot;XDG_DATA_HOME&quot;) or os.path.expanduser(&quot;~/.local/share&quot;)  # noqa: PTH111\n    return Path(home, &quot;parablocks&quot;).absolute()\n\n\ndef name_of_this_python() -&gt; str:\n    &quot;&quot;&quot;A folder\'s name that differs between two ParaViews which each bring their own Python.&quot;&quot;&quot;\n    return f&quot;python{PYTHON}-{zlib.crc32(os.fsencode(Path(os.__file__).resolve())):08x}&quot;\n\n\ndef import_package(installation: Installation) -&gt; None:\n    &quot;&quot;&quot;The libraries go last on the path, so that ParaView\'s own NumPy, VTK and mpi4py win.&quot;&quot;&quot;\n    package, matching = Path(installation.package), Path(installation.matching)\n    if not (package / &quot;__init__.py&quot;).is_file():\n        raise LoadError(\n            f&quot;Parablocks is no longer in {package}. Run \'parablocks plugin\' where it is installed &quot;\n            &quot;now, or remove the plugin.&quot;\n        )\n    if sys.version_info &lt; OLDEST_PYTHON:\n        raise LoadError(TOO_OLD.format(PYTHON))\n    if (matching / name_of_this_python()).is_dir():\n        site.addsitedir(str(matching / name_of_this_python()))\n    elif installation.python == PYTHON:\n        for folder in installation.libraries:\n            site.addsitedir(folder)\n    else:\n        raise LoadError(\n            f&quot;This ParaView has Python {PYTHON}, and Parablocks is installed for &quot;\n            f&quot;{installation.python}. {_remedy(installation)}&quot;\n        )\n\n    checkout = package.parent\n    if (checkout / &quot;pvpython_scripts&quot;).is_dir():  # there the subpackages stand beside the package\n        _import_from(&quot;parablocks&quot;, package, checkout)\n        _import_from(&quot;parablocks.scripts&quot;, checkout / &quot;pvpython_scripts&quot;)\n    else:\n        _import_from(&quot;parablocks&quot;, package)\n\n\ndef _import_from(name: str, *folders: Path) -&gt; None:\n    &quot;&quot;&quot;Import this very package, whatever else of its name is on the path.&quot;&quot;&quot;\n    spec = importlib.util.spec_from_file_location(\n        name, folders[0] / &quot;__init__.py&quot;, submodule_search_locations=list(map(str, folders))\n    )\n    assert spec and spec.loader\n    sys.modules[name] = importlib.util.module_from_spec(spec)\n    spec.loader.exec_module(sys.modules[name])\n\n\ndef _start(installation: Installation | None, digest: str) -&gt; None:\n    try:\n        if installation and not hasattr(sys.modules.get(&quot;parablocks&quot;), &quot;startup&quot;):\n            import_package(installation)\n        importlib.import_module(&quot;parablocks.startup.plugin_use&quot;).begin(digest)\n    except LoadError:\n        raise\n    except Exception as error:  # a library that does not suit ParaView\'s NumPy may raise anything\n        cause = str(error).strip().partition(&quot;\\n&quot;)[0].rstrip(&quot;.&quot;)\n        raise LoadError(\n            f&quot;ParaView\'s Python {PYTHON} cannot import Parablocks: {cause}.\\n&quot;\n            f&quot;{_remedy(installation)}&quot;\n        ) from None\n\n\ndef _remedy(installation: Installation | None) -&gt; str:\n    if not (installation and installation.command and Path(installation.command[0]).exists()):\n        env = &quot;~/parablocks-env&quot;\n        return (\n            &quot;To install it, run this in its checkout, and load the plugin that is named last:\\n&quot;\n            f&quot;    python3 -m venv {env} &amp;&amp; {env}/bin/pip install . &amp;&amp; {env}/bin/parablocks setup&quot;\n        )\n    from paraview.modules.vtkRemotingCore import vtkProcessModule\n\n    paraview = shlex.quote(vtkProcessModule.GetProcessModule().GetSelfDir())\n    command = f&quot;PARABLOCKS_PARAVIEW={paraview} {shlex.join(installation.command)} setup&quot;\n    return f&quot;Run \'parablocks setup\' for this ParaView:\\n    {command}&quot;  # the GUI shows one line\n\n\ndef _beside_plugin() -&gt; Installation | None:\n    &quot;&quot;&quot;The installation to which a loaded ``plugin.xml`` belongs: a checkout\'s, or a wheel\'s.&quot;&quot;&quot;\n    from paraview.modules.vtkRemotingCore import vtkPVPluginTracker\n\n    plugins = vtkPVPluginTracker.GetInstance()\n    for index in range(plugins.GetNumberOfPlugins()):\n        if plugins.GetPluginLoaded(index) and plugins.GetPluginName(index) == &quot;plugin&quot;:\n            folder = Path(plugins.GetPluginFileName(index)).resolve().parent\n            if (folder / &quot;parablocks/startup/loader.py&quot;).is_file():\n                return _installed_in(folder / &quot;.venv&quot;, folder / &quot;parablocks&quot;)\n            if (folder.parent / &quot;startup/loader.py&quot;).is_file():\n                return _installed_in((folder / &quot;../../../../..&quot;).resolve(), folder.parent)\n    return None\n\n\ndef _installed_in(environment: Path, package: Path) -&gt; Installation:\n    &quot;&quot;&quot;If there is no such environment, ParaView\'s Python may have the libraries itself.&quot;&quot;&quot;\n    libraries = next(environment.glob(&quot;lib/python*/site-packages&quot;), None)\n    if libraries is None:\n        return Installation(str(package), PYTHON, [], str(data_folder()), [])\n    python, command = libraries.parent.name.removeprefix(&quot;python&quot;), environment / &quot;bin/parablocks&quot;\n    return Installation(str(package), python, [str(libraries)], str(data_folder()), [str(command)])\n\n\ndef _is_client_of_server() -&gt; bool:\n    from paraview.modules.vtkRemotingCore import vtkProcessModule\n\n    session = vtkProcessModule.GetProcessModule().GetActiveSession()\n    return bool(session and session.IsA(&quot;vtkSMSessionClient&quot;))\n\n\ndef _agreed_among_servers(problem: str) -&gt; str:\n    &quot;&quot;&quot;The ranks of pvserver must fail together, or a filter would wait for those that have.\n\n    Rank 0 may come here long before the others, since File &gt; Open tries each reader on it alone.\n    So it waits for none of them, and only leaves word of how it has fared.\n    &quot;&quot;&quot;\n    from paraview.modules.vtkRemotingCore import vtkProcessModule\n    from vtkmodules.vtkCommonCore import vtkIntArray\n\n    servers = vtkProcessModule.PROCESS_SERVER, vtkProcessModule.PROCESS_DATA_SERVER\n    if vtkProcessModule.GetProcessType() not in servers:\n        return problem\n    ranks = vtkProcessModule.GetProcessModule().GetGlobalController()\n    rank, has_first_failed = ranks.GetLocalProcessId(), vtkIntArray()\n    if rank == 0:\n        has_first_failed.InsertNextValue(bool(problem))\n        for other in range(1, ranks.GetNumberOfProcesses()):\n            ranks.Send(has_first_failed, other, _MESSAGE_TAG)  # so small that MPI buffers it\n        return problem\n    ranks.Receive(has_first_failed, 0, _MESSAGE_TAG)\n    if has_first_failed.GetValue(0):\n        return problem or &quot;Rank 0 of the server cannot import Parablocks.&quot;\n    if problem:  # the others have the real filters, and would wait for this rank\n        _end_job(\n            f&quot;Rank {rank} of the server cannot import Parablocks. Install it in a folder that all &quot;\n            f&quot;nodes share.\\n{problem}&quot;\n        )\n    return &quot;&quot;\n\n\ndef _refuse(problem: str) -&gt; None:\n    from paraview.modules.vtkRemotingCore import vtkProcessModule\n    from vtkmodules.vtkCommonCore import vtkOutputWindow\n\n    process = vtkProcessModule.GetProcessModule()\n    if Path(process.GetProgramPath()).name.startswith(&quot;pvbatch&quot;):  # a simulation must go on\n        _end_job(problem, process.GetPartitionId())\n    if process.GetPartitionId() == 0:\n        window = vtkOutputWindow.GetInstance()\n        window.DisplayErrorText(f&quot;Parablocks: {problem}\\nThen start ParaView again.\\n&quot;)\n    _install_stand_ins(problem)\n\n\ndef _end_job(problem: str, rank: int = 0) -&gt; NoReturn:\n    &quot;&quot;&quot;If rank 0 has the problem too, it speaks for all, and MPI\'s launcher ends the others.&quot;&quot;&quot;\n    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # or each would print a stack trace\n    if rank:\n        time.sleep(_SECONDS_FOR_RANK_0)\n    sys.stdout.flush()\n    print(f&quot;parablocks: {problem}&quot;, file=sys.__stderr__, flush=True)\n    os._exit(1)\n\n\ndef _install_stand_ins(problem: str) -&gt; None:\n    &quot;&quot;&quot;Without its class, ParaView would print an error for each property of each filter.&quot;&quot;&quot;\n    from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase\n    from vtkmodules.vtkCommonCore import vtkDataArraySelection, vtkStringArray\n\n    class StandIn(VTKPythonAlgorithmBase):  # type: ignore[misc]\n        &quot;&quot;&quot;Takes any property and any input, and gives an empty output.&quot;&quot;&quot;\n\n        def __init__(self) -&gt; None:\n            super().__init__(nInputPorts=0)\n\n        def ignore(self, *arguments: object) -&gt; None:\n            pass\n\n        SetInputConnection = SetInputArrayToProcess = ignore\n\n        def __getattr__(self, name: str) -&gt; object:\n            if name.endswith(&quot;DataArraySelection&quot;):\n                return vtkDataArraySelection\n            if name.startswith(&quot;Get&quot;) and name.endswith(&quot;Names&quot;):\n                return vtkStringArray\n            return self.ignore\n\n        def CanReadFile(self, path: str) -&gt; int:\n            return 0\n\n        def GetLastError(self) -&gt; str:\n            return problem\n\n        def RequestData(self, *arguments: object) -&gt; int:\n            return 1\n\n    def class_named(name: str) -&gt; type:\n        if name.startswith(&quot;__&quot;):\n            raise AttributeError(name)\n        return StandIn\n\n    sys.modules.setdefault(&quot;parablocks&quot;, ModuleType(&quot;parablocks&quot;))\n    for name in _MODULES_OF_PROXIES:\n        module = sys.modules[f&quot;parablocks.{name}&quot;] = ModuleType(f&quot;parablocks.{name}&quot;)\n        vars(module)[&quot;__getattr__&quot;] = class_named\n'); load()" />
      <DoubleVectorProperty name="Tick" command="Tick" number_of_elements="3" default_values="0 0 0" />
    </Proxy>
  </ProxyGroup>
</ServerManagerConfiguration>
