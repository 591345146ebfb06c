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
        <Documentation>The number of time steps. With more than one, the eddies drift and the wind veers.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Duration" command="SetDuration" number_of_elements="1" default_values="20.0" label="Duration">
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="NumberOfTimeSteps" value="1" inverse="1" />
        </Hints>
        <Documentation>The time of the last step. The wind takes 20 units of time to cross the box.</Documentation>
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
      <Documentation short_help="Reads a block file (.pblk), as BlockFileWriter writes it, on any number of ranks." long_help="Reads a block file (.pblk), as BlockFileWriter writes it, on any number of ranks.">Reads a block file (.pblk), as BlockFileWriter writes it, on any number of ranks. A grid is cut anew into one piece for each rank. Other data keeps the blocks in which it was written, and those are shared out among the ranks.</Documentation>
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
      <Documentation short_help="Reads raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF volumes, each rank its own piece." long_help="Reads raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF volumes, each rank its own piece.">Reads raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF volumes, each rank its own piece. The output is an image, or a rectilinear grid if the points of an axis are unevenly spaced. For an ocean or weather model whose grid is curved, it is a curvilinear grid. Time steps come from a time axis in the file, or from a series of files.</Documentation>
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
        <Documentation>For an HDF5 or netCDF file with several grids: which one is read. Give its label, its group, or the name of a variable on it. If this is empty, the grid with the most axes is read, or the first of several such grids.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="GridFile" command="SetGridFile" number_of_elements="1" default_values="" label="Grid File">
        <FileListDomain name="files" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .raw .vec .bin .dat" inverse="1" />
        </Hints>
        <Documentation>For the output of an ocean or weather model: the netCDF file that has its coordinates, masks and depths. If this is empty, that file is sought among the given files, and then beside them under the name that the model usually gives it.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Member" command="SetMember" number_of_elements="1" default_values="-1" label="Member">
        <IntRangeDomain name="range" min="-1" />
        <Documentation>Which member of an ensemble is read, counted from 0. Any axis that is neither space nor time counts as one of members. With -1 the first is read, with a warning if there are more.</Documentation>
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
        <Documentation>For raw files: the number of bytes before the values. With -1, the file must hold the values and nothing else.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="DataOrigin" command="SetDataOrigin" number_of_elements="3" default_values="0.0 0.0 0.0" label="Data Origin" panel_visibility="advanced">
        <Documentation>The position of the first point, if the file does not state it.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="DataSpacing" command="SetDataSpacing" number_of_elements="3" default_values="1.0 1.0 1.0" label="Data Spacing" panel_visibility="advanced">
        <Documentation>The distance between points along x, y and z, if the file does not state it.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="ScalarArrayName" command="SetScalarArrayName" number_of_elements="1" default_values="" label="Scalar Array Name" panel_visibility="advanced">
        <Documentation>The name to give an array that has none in its file. If this is empty, it is called MetaImage or ImageFile, as in ParaView.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="Axes" command="SetAxes" number_of_elements="1" default_values="" label="Axes" panel_visibility="advanced">
        <Documentation>The order of an array's axes in the file, slowest first, such as czyx. The letters are t for time, z, y and x, c for components, and e for the members of an ensemble. If this is empty, the order is that which the file states, or else the likeliest for the array's shape.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="JoinVectors" command="SetJoinVectors" number_of_elements="1" default_values="1" label="Join Vectors" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>Also offer one vector array for variables that are named like its components, such as u, v, w or x-velocity, y-velocity, z-velocity.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="VectorComponents" command="AddVectorComponents" clean_command="ClearVectorComponents" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Vector Components" panel_visibility="advanced">
        <Documentation>The names of two or three variables to join into one array, which is named 'vector'.</Documentation>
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
        <Documentation>For a curvilinear or projected grid: whether the components in the file point along the grid's axes, or east and north. Auto decides by the kind of model and by the variables' names.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="IndexSpace" command="SetIndexSpace" number_of_elements="1" default_values="0" label="Index Space" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="FileEnding" values=".nhdr .nrrd .mhd .mha .bov .npy .raw .vec .bin .dat" inverse="1" />
        </Hints>
        <Documentation>Read a model's output as it is stored. That gives one of its grids, with its indices or its plain axes as coordinates. No vector is turned, no land is masked, and no value is moved to other points.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="IgnoreFileTimes" command="SetIgnoreFileTimes" number_of_elements="1" default_values="0" label="Ignore File Times" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>Count the steps from 0 in the order of the files' names, whatever times the files state.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ExactIntegers" command="SetExactIntegers" number_of_elements="1" default_values="1" label="Exact Integers" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>For 64-bit integers with missing values: keep them as integers if a float would round them, and blank the missing ones. If this is off they become floats with NaN, as smaller integers with missing values do.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="VOI" command="SetVOI" number_of_elements="6" default_values="0 -1 0 -1 0 -1" label="VOI" panel_visibility="advanced">
        <IntRangeDomain name="range" min="-1 -1 -1 -1 -1 -1" />
        <Documentation>The volume of interest, which is the part to read: the first and the last index along x, then y, then z. -1 means the last index that there is.</Documentation>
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
        <Documentation>Which values pass the test. A value that equals a threshold always passes.</Documentation>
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
        <Documentation>For a point array: keep a cell only if all of its points pass. If this is off, one point that passes is enough.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="UseContinuousCellRange" command="SetUseContinuousCellRange" number_of_elements="1" default_values="0" label="Use Continuous Cell Range">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="AllScalars" value="0" />
        </Hints>
        <Documentation>For a point array with AllScalars off: keep a cell if the interval from its lowest to its highest value overlaps that between the two thresholds. ThresholdMethod is then ignored.</Documentation>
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
        <Documentation>Which component of a vector is tested, counted from 0. To test the magnitude, give the number of components, such as 3.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="OutputMode" command="SetOutputMode" number_of_elements="1" default_values="0" label="Output Mode">
        <EnumerationDomain name="enum">
          <Entry text="Cells" value="0" />
          <Entry text="Mask" value="1" />
        </EnumerationDomain>
        <Documentation>Cells gives the kept cells as an unstructured grid. Mask gives the input with the cell array ThresholdMask, which is 1 where a cell is kept and 0 elsewhere. The mask takes only one byte for each cell.</Documentation>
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
        <Documentation>Which components of a vector must pass the test: the one that SelectedComponent names, all of them, or any one.</Documentation>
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
      <Documentation short_help="Measures how varied a field is: around each point, in each block, and as a whole." long_help="Measures how varied a field is: around each point, in each block, and as a whole.">Measures how varied a field is: around each point, in each block, and as a whole. The measure is Shannon's entropy of a histogram, in bits. Scalars are binned by value, and vectors by direction. NaN, infinities, missing values and vectors without a direction are not counted. On a mesh, each point or cell is weighted by its volume.</Documentation>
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
        <Documentation>The number of bins in the histogram. 0 means 64 for scalars, 60 for vectors in a plane, and 360 for vectors in space.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Radius" command="SetRadius" number_of_elements="1" default_values="3" label="Radius">
        <IntRangeDomain name="range" min="0" />
        <Documentation>The size of the window around each point. On a grid it reaches this many points each way, so 3 gives a cube of 7 points a side. On a mesh it is this many rings of neighbours.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>What x and y mean. Geographic takes them as longitude and latitude in degrees, on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units are those of longitude and latitude, and on a projected map it corrects lengths by the map's scale.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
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
      <Documentation short_help="Measures how fast neighbouring particles separate: the finite-time Lyapunov exponent." long_help="Measures how fast neighbouring particles separate: the finite-time Lyapunov exponent.">Measures how fast neighbouring particles separate: the finite-time Lyapunov exponent. The output is an image. A particle starts at each of its points and moves with the flow, and the exponent comes from where neighbours end. Ridges of the exponent mark where the flow repels particles, or, if time runs backward, where it attracts them. An input without time steps is taken as a steady flow. The input may also be a running simulation, or the flow maps that BlockLagrangian has saved.</Documentation>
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
        <Documentation>The time at which the particles start. -inf means the data's first time, and inf its last.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="EndTime" command="SetEndTime" number_of_elements="1" default_values="1e+299" label="End Time">
        <Documentation>The time at which the particles stop; by default the data's last time. If it is before StartTime, they move backward in time.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="StartDate" command="SetStartDate" number_of_elements="1" default_values="" label="Start Date">
        <Documentation>The start as an ISO date in the data's calendar, such as 2020-01-31. Give it in place of StartTime.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="Duration" command="SetDuration" number_of_elements="1" default_values="" label="Duration">
        <Documentation>How long the particles move, such as '10 days'. Give it in place of EndTime. If it is negative, they move backward in time, by default from the data's last time.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="TimeStep" command="SetTimeStep" number_of_elements="1" default_values="0.0" label="Time Step">
        <Documentation>The duration of one integration step. With 0, the time between two of the data's time steps is cut into four steps or more, and a particle that would cross more than one cell in a step takes shorter ones.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="SamplingDimensions" command="SetSamplingDimensions" number_of_elements="3" default_values="0 0 0" label="Sampling Dimensions">
        <IntRangeDomain name="range" min="0 0 0" />
        <Documentation>The number of points of the output image along x, y and z. A particle starts at each. 0 means as many as the input has, if that is an image or a rectilinear grid. For an ocean or weather model, 0 gives one layer at the surface, at least as fine as the model's grid. For any other input it means 64.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="KeepStoppedParticles" command="SetKeepStoppedParticles" number_of_elements="1" default_values="0" label="Keep Stopped Particles">
        <BooleanDomain name="bool" />
        <Documentation>Use the place at which a particle stopped, if it leaves the data or meets missing values. That draws ridges which the flow does not have. If this is off, the exponent of such a particle is NaN.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeSource" command="SetTimeSource" number_of_elements="1" default_values="0" label="Time Source" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Time Steps" value="1" />
          <Entry text="Simulation" value="2" />
        </EnumerationDomain>
        <Documentation>Where the time steps come from. With Time Steps, the filter asks its input for each of them, as from a series of files. With Simulation, each update brings one new step, and the filter continues from the one before. Auto is Simulation under Catalyst, and otherwise Time Steps.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="EndDate" command="SetEndDate" number_of_elements="1" default_values="" label="End Date" panel_visibility="advanced">
        <Documentation>The end as an ISO date in the data's calendar. Give it in place of EndTime.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="IntegratorType" command="SetIntegratorType" number_of_elements="1" default_values="1" label="Integrator Type" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Runge-Kutta 2" value="0" />
          <Entry text="Runge-Kutta 4" value="1" />
        </EnumerationDomain>
        <Documentation>The method of integration.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="SamplingBounds" command="SetSamplingBounds" number_of_elements="6" default_values="0.0 0.0 0.0 0.0 0.0 0.0" label="Sampling Bounds" panel_visibility="advanced">
        <Documentation>The bounds of the output image: xmin, xmax, ymin, ymax, zmin, zmax. If all are 0, the image covers the input.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="VelocityUnits" command="SetVelocityUnits" number_of_elements="1" default_values="" label="Velocity Units">
        <Documentation>The units of the vectors, such as 'cm/s', or one unit for each component, as in 'm/s, m/s, m/day upward'. If this is empty, the units that the array states are used. If it states none, or if this is 'none', the numbers are not converted.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>What x and y mean. Geographic takes them as longitude and latitude in degrees, on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units are those of longitude and latitude, and on a projected map it corrects lengths by the map's scale.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="TimeUnits" command="SetTimeUnits" number_of_elements="1" default_values="" label="Time Units" panel_visibility="advanced">
        <Documentation>The units of the input's times, such as 'hours' or 'days since 2020-01-01'. If this is empty, the units that the input states are used.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="SurfaceStreamlines" command="SetSurfaceStreamlines" number_of_elements="1" default_values="0" label="Surface Streamlines">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace along the input's 2D cells, such as the patches of a wall, and ignore its 3D cells. An input that has only 2D cells is always traced in this way.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="AllowInvertedCells" command="SetAllowInvertedCells" number_of_elements="1" default_values="1" label="Allow Inverted Cells" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace through a mesh even if some of its cells are inside out, as very thin cells often are. If this is off, such cells are an error.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SlopesOnFaces" command="SetSlopesOnFaces" number_of_elements="1" default_values="1" label="Slopes On Faces" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkUnstructuredGrid vtkPolyData" exclude="1" />
        </Hints>
        <Documentation>For an ocean or weather model that stores velocities on the faces of its cells (a C grid): let the flow through a face vary along that face. If this is off, it is constant on each face, as in Parcels, which is less exact.</Documentation>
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
        <Documentation>Whether blocks with many particles move to ranks that have little to do. Auto moves them if that is expected to save more time than it takes. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeStepsInMemory" command="SetTimeStepsInMemory" number_of_elements="1" default_values="2" label="Time Steps In Memory" panel_visibility="advanced">
        <IntRangeDomain name="range" min="2" />
        <Documentation>How many of the data's time steps are in memory at once. With more, the ranks wait less for each other. The result does not depend on it.</Documentation>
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
      <Documentation short_help="Follows features through time, and finds where they appear, vanish, merge and split." long_help="Follows features through time, and finds where they appear, vanish, merge and split.">Follows features through time, and finds where they appear, vanish, merge and split. The features of each time step are those that BlockFeatures finds: the connected regions in which a scalar lies in a range. Two features of consecutive steps are linked if they overlap. Where features merge or split, the two that overlap in the most points or cells have the same TrackId. Each time step is read once. The input may also be a running simulation.</Documentation>
      <InputProperty name="Input" command="SetInputConnection" port_index="0" label="Input">
        <ProxyGroupDomain name="groups">
          <Group name="sources" />
          <Group name="filters" />
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet" />
        </DataTypeDomain>
        <InputArrayDomain name="input_array" number_of_components="1" />
        <Documentation>A grid, a mesh, a surface or AMR with time steps. Its cells must be the same at every step.</Documentation>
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
        <Documentation>The upper end of the range.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Connectivity" command="SetConnectivity" number_of_elements="1" default_values="6" label="Connectivity">
        <EnumerationDomain name="enum">
          <Entry text="6" value="6" />
          <Entry text="18" value="18" />
          <Entry text="26" value="26" />
        </EnumerationDomain>
        <Documentation>How many neighbours a point or cell has in a 3D grid: the 6 across faces, the 18 across faces and edges, or the 26 across faces, edges and corners. The points of a mesh are always neighbours along its edges, whatever this says.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="MinimumSize" command="SetMinimumSize" number_of_elements="1" default_values="1" label="Minimum Size">
        <IntRangeDomain name="range" min="0" />
        <Documentation>Features with fewer points or cells than this are dropped.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Grow" command="SetGrow" number_of_elements="1" default_values="0" label="Grow">
        <BooleanDomain name="bool" />
        <Documentation>Extend the features into the rest of the data by a watershed, until every point or cell that they can reach belongs to one.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeSource" command="SetTimeSource" number_of_elements="1" default_values="0" label="Time Source" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Time Steps" value="1" />
          <Entry text="Simulation" value="2" />
        </EnumerationDomain>
        <Documentation>Where the time steps come from. With Time Steps, the filter asks its input for each of them, as from a series of files. With Simulation, each update brings one new step, and the filter continues from the one before. Auto is Simulation under Catalyst, and otherwise Time Steps.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>What x and y mean. Geographic takes them as longitude and latitude in degrees, on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units are those of longitude and latitude, and on a projected map it corrects lengths by the map's scale.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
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
      <Documentation short_help="Finds the connected regions in which a scalar lies in a range, and measures each." long_help="Finds the connected regions in which a scalar lies in a range, and measures each.">Finds the connected regions in which a scalar lies in a range, and measures each. These regions are the features. The array FeatureId numbers them from 0, in the order of their first point or cell, and is -1 elsewhere. Missing values belong to no feature. On longitudes and latitudes, sizes are in metres, and features join across the seam of a global grid.</Documentation>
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
        <Documentation>How many neighbours a point or cell has in a 3D grid: the 6 across faces, the 18 across faces and edges, or the 26 across faces, edges and corners. The points of a mesh are always neighbours along its edges, whatever this says.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="MinimumSize" command="SetMinimumSize" number_of_elements="1" default_values="1" label="Minimum Size">
        <IntRangeDomain name="range" min="0" />
        <Documentation>Features with fewer points or cells than this are dropped.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Grow" command="SetGrow" number_of_elements="1" default_values="0" label="Grow">
        <BooleanDomain name="bool" />
        <Documentation>Extend the features into the rest of the data by a watershed, until every point or cell that they can reach belongs to one.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>What x and y mean. Geographic takes them as longitude and latitude in degrees, on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units are those of longitude and latitude, and on a projected map it corrects lengths by the map's scale.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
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
      <Documentation short_help="Groups points or cells into K clusters by their values, their positions, or both." long_help="Groups points or cells into K clusters by their values, their positions, or both.">Groups points or cells into K clusters by their values, their positions, or both. The array ClusterId numbers the clusters from 0. It is -1 for a point or cell that is blanked, or that has NaN or an infinity among its values.</Documentation>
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
        <Documentation>The arrays to cluster by, with all their components. If none is named and UseCoordinates is off, the active scalars are used, or the coordinates if there are no scalars.</Documentation>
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
        <Documentation>Whether points or cells are clustered. Auto takes the points if they have all the named arrays, and otherwise the cells.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="K" command="SetK" number_of_elements="1" default_values="5" label="K">
        <IntRangeDomain name="range" min="1" />
        <Documentation>The number of clusters.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Standardize" command="SetStandardize" number_of_elements="1" default_values="0" label="Standardize">
        <BooleanDomain name="bool" />
        <Documentation>Scale each component to a standard deviation of 1 first, so that arrays in different units count alike.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="MaxNumIterations" command="SetMaxNumIterations" number_of_elements="1" default_values="50" label="Max Num Iterations">
        <IntRangeDomain name="range" min="0" />
        <Documentation>The greatest number of iterations of Lloyd's algorithm.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Tolerance" command="SetTolerance" number_of_elements="1" default_values="0.01" label="Tolerance">
        <Documentation>The iterations end once no more than this fraction of the points or cells change their cluster.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Seed" command="SetSeed" number_of_elements="1" default_values="0" label="Seed" panel_visibility="advanced">
        <IntRangeDomain name="range" min="0" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="InitialCenters" value="null" />
        </Hints>
        <Documentation>The seed of the random choice of the first centres. Another seed may give other clusters.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="InitialCenters" command="AddInitialCenters" clean_command="ClearInitialCenters" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Initial Centers" panel_visibility="advanced">
        <Documentation>The K centres to start from, in place of random ones. List them one after another. Each has the components of the arrays in their order, and then x, y and z if the coordinates are used.</Documentation>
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
      <Documentation short_help="Records a flow as flow maps, which can be far smaller than its time steps." long_help="Records a flow as flow maps, which can be far smaller than its time steps.">Records a flow as flow maps, which can be far smaller than its time steps. A flow map says where the flow carries each point of an image during an interval of time. A particle starts at each point, and advances with each time step of a simulation or of a series of files. After Interval steps the particles' positions are written to a file, and they start again. BlockPathlines and BlockFTLE take the saved maps as their input. The output is the latest map.</Documentation>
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
        <Documentation>The number of points of the output image along x, y and z. A particle starts at each. 0 means as many as the input has, if that is an image or a rectilinear grid. For an ocean or weather model, 0 gives one layer at the surface, at least as fine as the model's grid. For any other input it means 64.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Interval" command="SetInterval" number_of_elements="1" default_values="10" label="Interval">
        <IntRangeDomain name="range" min="1" />
        <Documentation>The number of time steps that one map covers.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Method" command="SetMethod" number_of_elements="1" default_values="0" label="Method">
        <EnumerationDomain name="enum">
          <Entry text="Exchange" value="0" />
          <Entry text="Communication Free" value="1" />
        </EnumerationDomain>
        <Documentation>What happens to a particle that leaves its rank's part of the data. Exchange sends it to the next rank, and so gives the same maps on any number of ranks. Communication Free drops it, so that the ranks communicate only to write a map.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="Directory" command="SetDirectory" number_of_elements="1" default_values="maps" label="Directory">
        <Documentation>The folder that the maps are written to. If this is empty, no map is written.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="CheckpointInterval" command="SetCheckpointInterval" number_of_elements="1" default_values="0" label="Checkpoint Interval">
        <IntRangeDomain name="range" min="0" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="Directory" value="" inverse="1" />
        </Hints>
        <Documentation>The number of time steps between checkpoints. A checkpoint saves the particles, so that a simulation can restart from that step. With 0, one is written only when SaveCheckpoint or Finish is called.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeSource" command="SetTimeSource" number_of_elements="1" default_values="0" label="Time Source" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Time Steps" value="1" />
          <Entry text="Simulation" value="2" />
        </EnumerationDomain>
        <Documentation>Where the time steps come from. With Time Steps, the filter asks its input for each of them, as from a series of files. With Simulation, each update brings one new step, and the filter continues from the one before. Auto is Simulation under Catalyst, and otherwise Time Steps.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="SamplingBounds" command="SetSamplingBounds" number_of_elements="6" default_values="0.0 0.0 0.0 0.0 0.0 0.0" label="Sampling Bounds" panel_visibility="advanced">
        <Documentation>The bounds of the output image: xmin, xmax, ymin, ymax, zmin, zmax. If all are 0, the image covers the input.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="VelocityUnits" command="SetVelocityUnits" number_of_elements="1" default_values="" label="Velocity Units">
        <Documentation>The units of the vectors, such as 'cm/s', or one unit for each component, as in 'm/s, m/s, m/day upward'. If this is empty, the units that the array states are used. If it states none, or if this is 'none', the numbers are not converted.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>What x and y mean. Geographic takes them as longitude and latitude in degrees, on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units are those of longitude and latitude, and on a projected map it corrects lengths by the map's scale.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="TimeUnits" command="SetTimeUnits" number_of_elements="1" default_values="" label="Time Units" panel_visibility="advanced">
        <Documentation>The units of the input's times, such as 'hours' or 'days since 2020-01-01'. If this is empty, the units that the input states are used.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="SurfaceStreamlines" command="SetSurfaceStreamlines" number_of_elements="1" default_values="0" label="Surface Streamlines">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace along the input's 2D cells, such as the patches of a wall, and ignore its 3D cells. An input that has only 2D cells is always traced in this way.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="AllowInvertedCells" command="SetAllowInvertedCells" number_of_elements="1" default_values="1" label="Allow Inverted Cells" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace through a mesh even if some of its cells are inside out, as very thin cells often are. If this is off, such cells are an error.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SlopesOnFaces" command="SetSlopesOnFaces" number_of_elements="1" default_values="1" label="Slopes On Faces" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkUnstructuredGrid vtkPolyData" exclude="1" />
        </Hints>
        <Documentation>For an ocean or weather model that stores velocities on the faces of its cells (a C grid): let the flow through a face vary along that face. If this is off, it is constant on each face, as in Parcels, which is less exact.</Documentation>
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
      <Documentation short_help="Finds the merge tree of a scalar field: how the regions below a level appear and join." long_help="Finds the merge tree of a scalar field: how the regions below a level appear and join.">Finds the merge tree of a scalar field: how the regions below a level appear and join. As the level rises, a region appears at each minimum, and regions join at saddles. That gives the join tree. The split tree does the same from the maxima down. Branches of low persistence are pruned, and the tree is the same on any number of ranks. Each point gets the number of the arc that it lies on, and its value in a simplified field that lacks the pruned extrema.</Documentation>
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
        <Documentation>Join gives the tree whose leaves are the minima, and Split the tree whose leaves are the maxima.</Documentation>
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
        <Documentation>Branches with no more than this persistence are pruned. A branch's persistence is the difference between the values at its two ends. The threshold is a fraction of the array's range, unless ThresholdIsAbsolute is on.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="PersistenceRange" is_internal="1" number_of_elements="2" default_values="0 1" information_only="1" />
      <IntVectorProperty name="ThresholdIsAbsolute" command="SetThresholdIsAbsolute" number_of_elements="1" default_values="0" label="Threshold Is Absolute">
        <BooleanDomain name="bool" />
        <Documentation>Take PersistenceThreshold in the array's own units, and not as a fraction of its range.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="KeepPairs" command="SetKeepPairs" number_of_elements="1" default_values="2" label="Keep Pairs" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Off" value="0" />
          <Entry text="On" value="1" />
          <Entry text="Auto" value="2" />
        </EnumerationDomain>
        <Documentation>Keep the discrete gradient and the persistence pairs in memory after a run, so that a run with another threshold is quick. Auto does so in the GUI and on pvserver. The result does not depend on it. A command or a Python function runs only once, and gains nothing.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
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
      <Documentation short_help="Finds a scalar field's critical points, the separatrices between them, and its segmentation." long_help="Finds a scalar field's critical points, the separatrices between them, and its segmentation.">Finds a scalar field's critical points, the separatrices between them, and its segmentation. Together they are the Morse-Smale complex. The critical points are the minima, saddles and maxima. The separatrices are the lines and surfaces that follow the gradient from the saddles. The segmentation labels each point by the minimum and the maximum that the gradient leads to. Pairs of critical points with low persistence are removed as noise. The result is the same on any number of ranks. Missing values are holes in the domain.</Documentation>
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
        <Documentation>Pairs of critical points with no more than this persistence are removed. A pair's persistence is the difference between its two values. The threshold is a fraction of the array's range, unless ThresholdIsAbsolute is on.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="PersistenceRange" is_internal="1" number_of_elements="2" default_values="0 1" information_only="1" />
      <IntVectorProperty name="ThresholdIsAbsolute" command="SetThresholdIsAbsolute" number_of_elements="1" default_values="0" label="Threshold Is Absolute">
        <BooleanDomain name="bool" />
        <Documentation>Take PersistenceThreshold in the array's own units, and not as a fraction of its range.</Documentation>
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
        <Documentation>Label each point with the minimum that the gradient leads down to, in the array DescendingManifold.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeAscendingSegmentation" command="SetComputeAscendingSegmentation" number_of_elements="1" default_values="1" label="Compute Ascending Segmentation">
        <BooleanDomain name="bool" />
        <Documentation>Label each point with the maximum that the gradient leads up to, in the array AscendingManifold.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputeFinalSegmentation" command="SetComputeFinalSegmentation" number_of_elements="1" default_values="1" label="Compute Final Segmentation">
        <BooleanDomain name="bool" />
        <Documentation>Label each point with a number for its minimum and its maximum together, in the array MorseSmaleManifold.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputePersistencePairs" command="SetComputePersistencePairs" number_of_elements="1" default_values="1" label="Compute Persistence Pairs">
        <BooleanDomain name="bool" />
        <Documentation>Output a table of the pairs of critical points whose persistence is above the threshold.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="ComputePersistenceDiagram" command="SetComputePersistenceDiagram" number_of_elements="1" default_values="1" label="Compute Persistence Diagram">
        <BooleanDomain name="bool" />
        <Documentation>Output the persistence diagram of the pairs above the threshold.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="KeepPairs" command="SetKeepPairs" number_of_elements="1" default_values="2" label="Keep Pairs" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Off" value="0" />
          <Entry text="On" value="1" />
          <Entry text="Auto" value="2" />
        </EnumerationDomain>
        <Documentation>Keep the discrete gradient and the persistence pairs in memory after a run, so that a run with another threshold is quick. Auto does so in the GUI and on pvserver. The result does not depend on it. A command or a Python function runs only once, and gains nothing.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="FullSeparatrices" command="SetFullSeparatrices" number_of_elements="1" default_values="0" label="Full Separatrices" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Documentation>Draw every separatrix all the way to its extremum, however much memory that takes. If this is off, and the lines would have over 8 points for each point of the input, a line ends where it joins another. The picture is the same.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="BlocksPerRank" command="SetBlocksPerRank" number_of_elements="1" default_values="1" label="Blocks Per Rank" panel_visibility="advanced">
        <IntRangeDomain name="range" min="1" />
        <Documentation>How many blocks each rank cuts its data into. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="MergeRadices" command="AddMergeRadices" clean_command="ClearMergeRadices" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Merge Radices" panel_visibility="advanced">
        <Documentation>How many blocks are merged into one in each round. If the list is empty, all blocks are merged in the end. If its product is less than the number of ranks times BlocksPerRank, the merge is partial: it ends in several groups, and leaves some critical points unpaired.</Documentation>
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
      <Documentation short_help="Follows particles through a vector field that changes with time." long_help="Follows particles through a vector field that changes with time.">Follows particles through a vector field that changes with time. Each time step is read once, and only a few are in memory at a time. Between two time steps the field is interpolated linearly. The lines are the same on any number of ranks, and a line ends where it meets missing data. The input may also be a running simulation, or the flow maps that BlockLagrangian has saved.</Documentation>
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
        <Documentation>The time at which the particles start. -inf means the data's first time, and inf its last.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="EndTime" command="SetEndTime" number_of_elements="1" default_values="1e+299" label="End Time">
        <Documentation>The time at which the particles stop; by default the data's last time. If it is before StartTime, they move backward in time.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="StartDate" command="SetStartDate" number_of_elements="1" default_values="" label="Start Date">
        <Documentation>The start as an ISO date in the data's calendar, such as 2020-01-31. Give it in place of StartTime.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="Duration" command="SetDuration" number_of_elements="1" default_values="" label="Duration">
        <Documentation>How long the particles move, such as '10 days'. Give it in place of EndTime. If it is negative, they move backward in time, by default from the data's last time.</Documentation>
      </StringVectorProperty>
      <DoubleVectorProperty name="TimeStep" command="SetTimeStep" number_of_elements="1" default_values="0.0" label="Time Step">
        <Documentation>The duration of one integration step. With 0, the time between two of the data's time steps is cut into four steps or more, and a particle that would cross more than one cell in a step takes shorter ones.</Documentation>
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
        <Documentation>How the seeds are placed if there is no SeedSource. Random, Grid and Entropy fill the box between Point1 and Point2: at random, evenly, or most densely where the flow's direction varies most. Line spaces them from Point1 to Point2. Sphere places them at random within Radius of Center.</Documentation>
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
        <Documentation>How many seeds are placed, unless they are on a grid.</Documentation>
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
        <Documentation>For seeds on a grid: how many are placed along x, y and z.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Point1" command="SetPoint1" number_of_elements="3" default_values="0.0 0.0 0.0" label="Point 1">
        <Documentation>One corner of the seeds' box, or the start of their line. If Point1 and Point2 are both 0, the bounds of the data are used.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Point2" command="SetPoint2" number_of_elements="3" default_values="0.0 0.0 0.0" label="Point 2">
        <Documentation>The opposite corner of the seeds' box, or the end of their line.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Center" command="SetCenter" number_of_elements="3" default_values="0.0 0.0 0.0" label="Center">
        <Documentation>The centre of the seeds' sphere. If Center and Radius are both 0, the centre of the data is used.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Radius" command="SetRadius" number_of_elements="1" default_values="0.0" label="Radius">
        <Documentation>The radius of the seeds' sphere. 0 means a tenth of the data's longest side.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="ReleaseInterval" command="SetReleaseInterval" number_of_elements="1" default_values="0.0" label="Release Interval">
        <Documentation>The time between two releases of particles from the seeds. With 0, pathlines have one release. Streaklines then have one at every TimeStep, or 256 in all if TimeStep is 0 too.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="OutputMode" command="SetOutputMode" number_of_elements="1" default_values="0" label="Output Mode">
        <EnumerationDomain name="enum">
          <Entry text="Pathlines" value="0" />
          <Entry text="Streaklines" value="1" />
        </EnumerationDomain>
        <Documentation>Pathlines gives the path of each particle. Streaklines gives a line for each seed, which joins all the particles released there at their positions at EndTime, like a thread of dye.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeSource" command="SetTimeSource" number_of_elements="1" default_values="0" label="Time Source" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Time Steps" value="1" />
          <Entry text="Simulation" value="2" />
        </EnumerationDomain>
        <Documentation>Where the time steps come from. With Time Steps, the filter asks its input for each of them, as from a series of files. With Simulation, each update brings one new step, and the filter continues from the one before. Auto is Simulation under Catalyst, and otherwise Time Steps.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="EndDate" command="SetEndDate" number_of_elements="1" default_values="" label="End Date" panel_visibility="advanced">
        <Documentation>The end as an ISO date in the data's calendar. Give it in place of EndTime.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="IntegratorType" command="SetIntegratorType" number_of_elements="1" default_values="1" label="Integrator Type" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Runge-Kutta 2" value="0" />
          <Entry text="Runge-Kutta 4" value="1" />
        </EnumerationDomain>
        <Documentation>The method of integration.</Documentation>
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
        <Documentation>The seed of the random number generator. Another number places random seeds elsewhere.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="OutputPointsPrecision" command="SetOutputPointsPrecision" number_of_elements="1" default_values="2" label="Output Points Precision" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Single" value="0" />
          <Entry text="Double" value="1" />
          <Entry text="Default" value="2" />
        </EnumerationDomain>
        <Documentation>The precision in which the lines' points are stored. They are always computed in double precision. Default is Double if the vectors are double, or if the data lies too far from the origin for single precision.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="VelocityUnits" command="SetVelocityUnits" number_of_elements="1" default_values="" label="Velocity Units">
        <Documentation>The units of the vectors, such as 'cm/s', or one unit for each component, as in 'm/s, m/s, m/day upward'. If this is empty, the units that the array states are used. If it states none, or if this is 'none', the numbers are not converted.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>What x and y mean. Geographic takes them as longitude and latitude in degrees, on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units are those of longitude and latitude, and on a projected map it corrects lengths by the map's scale.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="TimeUnits" command="SetTimeUnits" number_of_elements="1" default_values="" label="Time Units" panel_visibility="advanced">
        <Documentation>The units of the input's times, such as 'hours' or 'days since 2020-01-01'. If this is empty, the units that the input states are used.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="SurfaceStreamlines" command="SetSurfaceStreamlines" number_of_elements="1" default_values="0" label="Surface Streamlines">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace along the input's 2D cells, such as the patches of a wall, and ignore its 3D cells. An input that has only 2D cells is always traced in this way.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="AllowInvertedCells" command="SetAllowInvertedCells" number_of_elements="1" default_values="1" label="Allow Inverted Cells" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace through a mesh even if some of its cells are inside out, as very thin cells often are. If this is off, such cells are an error.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SlopesOnFaces" command="SetSlopesOnFaces" number_of_elements="1" default_values="1" label="Slopes On Faces" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkUnstructuredGrid vtkPolyData" exclude="1" />
        </Hints>
        <Documentation>For an ocean or weather model that stores velocities on the faces of its cells (a C grid): let the flow through a face vary along that face. If this is off, it is constant on each face, as in Parcels, which is less exact.</Documentation>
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
        <Documentation>Whether blocks with many particles move to ranks that have little to do. Auto moves them if that is expected to save more time than it takes. The result does not depend on it.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="TimeStepsInMemory" command="SetTimeStepsInMemory" number_of_elements="1" default_values="2" label="Time Steps In Memory" panel_visibility="advanced">
        <IntRangeDomain name="range" min="2" />
        <Documentation>How many of the data's time steps are in memory at once. With more, the ranks wait less for each other. The result does not depend on it.</Documentation>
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
      <Documentation short_help="Shows where each rank has spent its time, on that rank's own part of the data." long_help="Shows where each rank has spent its time, on that rank's own part of the data.">Shows where each rank has spent its time, on that rank's own part of the data. The times come from the timers of parablocks.perf. The filters use those, and a simulation can use them too. Each timer becomes a cell array, and a column of a table that has a row for each rank.</Documentation>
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
        <Documentation>Which time is shown. Analysis is the time spent in filters and in Catalyst, and Simulation is the rest.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Span" command="SetSpan" number_of_elements="1" default_values="0" label="Span">
        <EnumerationDomain name="enum">
          <Entry text="Whole Run" value="0" />
          <Entry text="Since Last Update" value="1" />
        </EnumerationDomain>
        <Documentation>Whether to show all the time so far, or only the time since this filter last ran.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Measure" command="SetMeasure" number_of_elements="1" default_values="0" label="Measure">
        <EnumerationDomain name="enum">
          <Entry text="Exclusive" value="0" />
          <Entry text="Inclusive" value="1" />
        </EnumerationDomain>
        <Documentation>Exclusive leaves out the time of the timers that run inside a timer. Inclusive counts it.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="Timers" command="AddTimers" clean_command="ClearTimers" repeat_command="1" number_of_elements_per_command="1" number_of_elements="0" label="Timers">
        <Documentation>The names of the timers that become cell arrays. If none is named, those with the most time are taken.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="NumberOfTimers" command="SetNumberOfTimers" number_of_elements="1" default_values="5" label="Number Of Timers">
        <IntRangeDomain name="range" min="0" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="Timers" value="null" />
        </Hints>
        <Documentation>How many timers become cell arrays if none is named.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="ProfileFile" command="SetProfileFile" number_of_elements="1" default_values="" label="Profile File">
        <Documentation>A JSON file to save the profile and the trace to. If this is empty, nothing is saved.</Documentation>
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
        <Documentation>How the seeds are placed if there is no SeedSource. Random, Grid and Entropy fill the box between Point1 and Point2: at random, evenly, or most densely where the flow's direction varies most. Line spaces them from Point1 to Point2. Sphere places them at random within Radius of Center.</Documentation>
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
        <Documentation>How many seeds are placed, unless they are on a grid.</Documentation>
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
        <Documentation>For seeds on a grid: how many are placed along x, y and z.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="Point1" command="SetPoint1" number_of_elements="3" default_values="0.0 0.0 0.0" label="Point 1">
        <Documentation>One corner of the seeds' box, or the start of their line. If Point1 and Point2 are both 0, the bounds of the data are used.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Point2" command="SetPoint2" number_of_elements="3" default_values="0.0 0.0 0.0" label="Point 2">
        <Documentation>The opposite corner of the seeds' box, or the end of their line.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="Center" command="SetCenter" number_of_elements="3" default_values="0.0 0.0 0.0" label="Center">
        <Documentation>The centre of the seeds' sphere. If Center and Radius are both 0, the centre of the data is used.</Documentation>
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
        <Documentation>The method of integration. Runge-Kutta 4-5 adapts the length of its steps, and the others keep it fixed.</Documentation>
      </IntVectorProperty>
      <SubProxy command="AddAliasRelay">
        <SourceProxy name="Relay" class="parablocks.bridge.pipeline.aliases.AliasRelay" si_class="vtkSIPythonSourceProxy">
          <DoubleVectorProperty name="InitialIntegrationStep" command="SetInitialIntegrationStep" number_of_elements="1" default_values="0.0" label="Initial Step Length">
            <Documentation>The length of a step, in the IntegrationStepUnit. For Runge-Kutta 4-5 it is the length of the first step. 0 means 0.2, but less across thin cells, so that no cell is skipped.</Documentation>
          </DoubleVectorProperty>
          <DoubleVectorProperty name="MinimumIntegrationStep" command="SetMinimumIntegrationStep" number_of_elements="1" default_values="0.0" label="Minimum Step Length" panel_visibility="advanced">
            <Hints>
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="IntegratorType" value="2" />
            </Hints>
            <Documentation>The shortest step that Runge-Kutta 4-5 may take. 0 means 0.01, but less across thin cells.</Documentation>
          </DoubleVectorProperty>
          <DoubleVectorProperty name="MaximumIntegrationStep" command="SetMaximumIntegrationStep" number_of_elements="1" default_values="0.0" label="Maximum Step Length" panel_visibility="advanced">
            <Hints>
              <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="IntegratorType" value="2" />
            </Hints>
            <Documentation>The longest step that Runge-Kutta 4-5 may take. 0 means 0.5, but less across thin cells.</Documentation>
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
        <Documentation>A line ends when its IntegrationTime reaches this. 0 sets no limit.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="ComputeVorticity" command="SetComputeVorticity" number_of_elements="1" default_values="0" label="Compute Vorticity">
        <BooleanDomain name="bool" />
        <Documentation>Add the point arrays Vorticity, Rotation, AngularVelocity and Normals. With them, the Ribbon filter shows how the flow turns about a line.</Documentation>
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
        <Documentation>The seed of the random number generator. Another number places random seeds elsewhere.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="OutputPointsPrecision" command="SetOutputPointsPrecision" number_of_elements="1" default_values="2" label="Output Points Precision" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Single" value="0" />
          <Entry text="Double" value="1" />
          <Entry text="Default" value="2" />
        </EnumerationDomain>
        <Documentation>The precision in which the lines' points are stored. They are always computed in double precision. Default is Double if the vectors are double, or if the data lies too far from the origin for single precision.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="IntegrationStepUnit" command="SetIntegrationStepUnit" number_of_elements="1" default_values="2" label="Integration Step Unit" panel_visibility="advanced">
        <EnumerationDomain name="enum">
          <Entry text="Length" value="1" />
          <Entry text="Cell Length" value="2" />
        </EnumerationDomain>
        <Documentation>The unit of the steps' lengths. Length is the data's own unit, and Cell Length is the diagonal of the cell that the particle is in.</Documentation>
      </IntVectorProperty>
      <DoubleVectorProperty name="MaximumError" command="SetMaximumError" number_of_elements="1" default_values="0.0" label="Maximum Error" panel_visibility="advanced">
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="IntegratorType" value="2" />
        </Hints>
        <Documentation>The error that one step of Runge-Kutta 4-5 may make, as a length. 0 means a millionth of the cell's size along each of its axes.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="TerminalSpeed" command="SetTerminalSpeed" number_of_elements="1" default_values="1e-12" label="Terminal Speed" panel_visibility="advanced">
        <Documentation>A line ends where the flow is no faster than this. Where cells are smaller than 0.001, the default shrinks in proportion to their size.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="RotationScale" command="SetRotationScale" number_of_elements="1" default_values="1.0" label="Rotation Scale" panel_visibility="advanced">
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="GenericDecorator" property="ComputeVorticity" value="1" />
        </Hints>
        <Documentation>AngularVelocity and Rotation are multiplied by this, and so is the twist of a ribbon.</Documentation>
      </DoubleVectorProperty>
      <StringVectorProperty name="VelocityUnits" command="SetVelocityUnits" number_of_elements="1" default_values="" label="Velocity Units">
        <Documentation>The units of the vectors, such as 'cm/s', or one unit for each component, as in 'm/s, m/s, m/day upward'. If this is empty, the units that the array states are used. If it states none, or if this is 'none', the numbers are not converted.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="Coordinates" command="SetCoordinates" number_of_elements="1" default_values="0" label="Coordinates">
        <EnumerationDomain name="enum">
          <Entry text="Auto" value="0" />
          <Entry text="Cartesian" value="1" />
          <Entry text="Geographic" value="2" />
        </EnumerationDomain>
        <Documentation>What x and y mean. Geographic takes them as longitude and latitude in degrees, on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units are those of longitude and latitude, and on a projected map it corrects lengths by the map's scale.</Documentation>
      </IntVectorProperty>
      <StringVectorProperty name="TimeUnits" command="SetTimeUnits" number_of_elements="1" default_values="" label="Time Units" panel_visibility="advanced">
        <Documentation>The units of the input's times, such as 'hours' or 'days since 2020-01-01'. If this is empty, the units that the input states are used.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="SurfaceStreamlines" command="SetSurfaceStreamlines" number_of_elements="1" default_values="0" label="Surface Streamlines">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace along the input's 2D cells, such as the patches of a wall, and ignore its 3D cells. An input that has only 2D cells is always traced in this way.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="AllowInvertedCells" command="SetAllowInvertedCells" number_of_elements="1" default_values="1" label="Allow Inverted Cells" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkImageData vtkRectilinearGrid" exclude="1" />
        </Hints>
        <Documentation>Trace through a mesh even if some of its cells are inside out, as very thin cells often are. If this is off, such cells are an error.</Documentation>
      </IntVectorProperty>
      <IntVectorProperty name="SlopesOnFaces" command="SetSlopesOnFaces" number_of_elements="1" default_values="1" label="Slopes On Faces" panel_visibility="advanced">
        <BooleanDomain name="bool" />
        <Hints>
          <PropertyWidgetDecorator mode="visibility" type="InputDataTypeDecorator" name="vtkUnstructuredGrid vtkPolyData" exclude="1" />
        </Hints>
        <Documentation>For an ocean or weather model that stores velocities on the faces of its cells (a C grid): let the flow through a face vary along that face. If this is off, it is constant on each face, as in Parcels, which is less exact.</Documentation>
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
        <Documentation>Whether blocks with many particles move to ranks that have little to do. Auto moves them if that is expected to save more time than it takes. The result does not depend on it.</Documentation>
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
      <Documentation short_help="Finds each point's Voronoi cell: the polyhedron of the places that are nearest to it." long_help="Finds each point's Voronoi cell: the polyhedron of the places that are nearest to it.">Finds each point's Voronoi cell: the polyhedron of the places that are nearest to it. The cells fill a box. Each has its volume, the density of the points there, and the arrays of its point. Points that lie in the same place share one cell.</Documentation>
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
        <Documentation>The box that the cells fill: xmin, xmax, ymin, ymax, zmin, zmax. Along an axis whose two numbers are equal, the points' own bounds are used. A periodic axis needs its bounds to be given.</Documentation>
      </DoubleVectorProperty>
      <DoubleVectorProperty name="MinimumVolume" command="SetMinimumVolume" number_of_elements="1" default_values="0.0" label="Minimum Volume">
        <Documentation>Cells with less than this volume are left out. The large cells that remain show the voids among the points.</Documentation>
      </DoubleVectorProperty>
      <IntVectorProperty name="Periodic" command="SetPeriodic" number_of_elements="3" default_values="0 0 0" label="Periodic" panel_visibility="advanced">
        <Documentation>Which of the grid's three axes are periodic. On such an axis, the first point is the neighbour of the last.</Documentation>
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
      <Documentation short_help="Writes a dataset, a table or a composite of them to one block file, from all ranks at once." long_help="Writes a dataset, a table or a composite of them to one block file, from all ranks at once.">Writes a dataset, a table or a composite of them to one block file, from all ranks at once. An older file of the same name is replaced only when the new one is complete. The files of several time steps replace the older ones together. The writer refuses to overwrite a file that the pipeline reads.</Documentation>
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
        <Documentation>The dataset, table or composite to write.</Documentation>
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
