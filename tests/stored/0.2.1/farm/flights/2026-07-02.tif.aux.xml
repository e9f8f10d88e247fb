<PAMDataset>
  <PAMRasterBand band="1">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">20</MDI>
      <MDI key="STATISTICS_MAXIMUM">255</MDI>
      <MDI key="STATISTICS_MEAN">67.586475698521</MDI>
      <MDI key="STATISTICS_STDDEV">10.676111726058</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">70.98</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="2">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">24</MDI>
      <MDI key="STATISTICS_MAXIMUM">214</MDI>
      <MDI key="STATISTICS_MEAN">115.64260781091</MDI>
      <MDI key="STATISTICS_STDDEV">11.855441421452</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">70.98</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="3">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">7</MDI>
      <MDI key="STATISTICS_MAXIMUM">192</MDI>
      <MDI key="STATISTICS_MEAN">70.682930265321</MDI>
      <MDI key="STATISTICS_STDDEV">7.7448545966797</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">70.98</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
